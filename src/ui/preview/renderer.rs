//! The renderer draws a `Picture` with wgpu and copies it into the window. It draws off screen, with depth and
//! multisampling, and only when the picture has changed.

use std::{collections::HashMap, sync::Arc};

use eframe::{
    egui::PaintCallbackInfo,
    egui_wgpu::{CallbackResources, CallbackTrait, ScreenDescriptor},
    wgpu::{self, util::DeviceExt},
};
use glam::{Mat4, Vec3};

use crate::cell::Vertex;

const SAMPLES: u32 = 4;
const COLOUR: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
const DEPTH: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;

#[derive(Clone)]
pub struct Part {
    pub triangles: Arc<[Vertex]>,
    pub frame: Mat4,
    /// Red, green and blue, then how much of the part's own colour they replace.
    pub tint: [f32; 4],
    pub opacity: f32,
}

impl Part {
    fn key(&self) -> usize {
        self.triangles.as_ptr() as usize
    }
}

impl PartialEq for Part {
    fn eq(&self, other: &Self) -> bool {
        (self.key(), self.frame, self.tint, self.opacity) == (other.key(), other.frame, other.tint, other.opacity)
    }
}

#[derive(Clone, PartialEq)]
pub struct Picture {
    pub window_format: wgpu::TextureFormat,
    pub pixels: [u32; 2],
    pub clip_from_world: Mat4,
    pub eye: Vec3,
    pub parts: Vec<Part>,
}

struct Renderer {
    lit: wgpu::RenderPipeline,
    /// Writes only depth, so that a ghost shows its outer surface and not its insides.
    depth_only: wgpu::RenderPipeline,
    copy: wgpu::RenderPipeline,
    /// Vertex buffers by the address of their triangles. Each entry keeps its triangles alive, so that the address
    /// cannot be reused for others.
    buffers: HashMap<usize, (Arc<[Vertex]>, wgpu::Buffer)>,
    last: Option<(Picture, wgpu::BindGroup)>,
}

impl CallbackTrait for Picture {
    fn prepare(
        &self,
        device: &wgpu::Device,
        _: &wgpu::Queue,
        _: &ScreenDescriptor,
        encoder: &mut wgpu::CommandEncoder,
        resources: &mut CallbackResources,
    ) -> Vec<wgpu::CommandBuffer> {
        if resources.get::<Renderer>().is_none() {
            resources.insert(Renderer::new(device, self.window_format));
        }
        if let Some(renderer) = resources
            .get_mut::<Renderer>()
            .filter(|renderer| renderer.last.as_ref().is_none_or(|(last, _)| last != self))
        {
            renderer.last = Some((self.clone(), renderer.render(device, encoder, self)));
        }
        Vec::new()
    }

    fn paint(&self, _: PaintCallbackInfo, pass: &mut wgpu::RenderPass<'static>, resources: &CallbackResources) {
        if let Some(Renderer { copy, last: Some((_, picture)), .. }) = resources.get() {
            pass.set_pipeline(copy);
            pass.set_bind_group(0, picture, &[]);
            pass.draw(0..3, 0..1);
        }
    }
}

fn buffer(device: &wgpu::Device, contents: &[u8], usage: wgpu::BufferUsages) -> wgpu::Buffer {
    device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents, usage })
}

fn bind(
    device: &wgpu::Device,
    pipeline: &wgpu::RenderPipeline,
    binding: u32,
    resource: wgpu::BindingResource,
) -> wgpu::BindGroup {
    let (layout, entries) = (&pipeline.get_bind_group_layout(0), &[wgpu::BindGroupEntry { binding, resource }]);
    device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries })
}

impl Renderer {
    fn new(device: &wgpu::Device, window_format: wgpu::TextureFormat) -> Self {
        let module = &device.create_shader_module(wgpu::include_wgsl!("scene.wgsl"));
        let vertex = wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x3];
        let part = wgpu::vertex_attr_array![3 => Float32x4, 4 => Float32x4, 5 => Float32x4, 6 => Float32x4, 7 => Float32x4, 8 => Float32x4];
        let layouts = [
            Some(wgpu::VertexBufferLayout {
                array_stride: 36,
                step_mode: wgpu::VertexStepMode::Vertex,
                attributes: &vertex,
            }),
            Some(wgpu::VertexBufferLayout {
                array_stride: 96,
                step_mode: wgpu::VertexStepMode::Instance,
                attributes: &part,
            }),
        ];
        let pipeline = |is_scene: bool, write_mask| {
            let (entries, format) =
                if is_scene { (["place", "shade"], COLOUR) } else { (["cover", "copy"], window_format) };
            let target = wgpu::ColorTargetState {
                format,
                blend: Some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING),
                write_mask,
            };
            device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: Some(entries[1]),
                layout: None,
                vertex: wgpu::VertexState {
                    module,
                    entry_point: Some(entries[0]),
                    buffers: if is_scene { &layouts } else { &[] },
                    compilation_options: Default::default(),
                },
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: Some(entries[1]),
                    targets: &[Some(target)],
                    compilation_options: Default::default(),
                }),
                primitive: Default::default(),
                depth_stencil: is_scene.then(|| wgpu::DepthStencilState {
                    format: DEPTH,
                    depth_write_enabled: Some(true),
                    depth_compare: Some(wgpu::CompareFunction::LessEqual),
                    stencil: Default::default(),
                    bias: Default::default(),
                }),
                multisample: wgpu::MultisampleState { count: if is_scene { SAMPLES } else { 1 }, ..Default::default() },
                multiview_mask: None,
                cache: None,
            })
        };
        let (all, none) = (wgpu::ColorWrites::ALL, wgpu::ColorWrites::empty());
        Self {
            lit: pipeline(true, all),
            depth_only: pipeline(true, none),
            copy: pipeline(false, all),
            buffers: HashMap::new(),
            last: None,
        }
    }

    fn render(
        &mut self,
        device: &wgpu::Device,
        encoder: &mut wgpu::CommandEncoder,
        picture: &Picture,
    ) -> wgpu::BindGroup {
        let texture = |format, sample_count, usage| {
            let [width, height] = picture.pixels.map(|side| side.clamp(1, device.limits().max_texture_dimension_2d));
            let texture = device.create_texture(&wgpu::TextureDescriptor {
                label: None,
                size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
                mip_level_count: 1,
                sample_count,
                dimension: wgpu::TextureDimension::D2,
                format,
                usage: wgpu::TextureUsages::RENDER_ATTACHMENT | usage,
                view_formats: &[],
            });
            texture.create_view(&Default::default())
        };
        let [sampled, depth] = [COLOUR, DEPTH].map(|format| texture(format, SAMPLES, wgpu::TextureUsages::empty()));
        let resolved = texture(COLOUR, 1, wgpu::TextureUsages::TEXTURE_BINDING);
        let camera = [&picture.clip_from_world.to_cols_array()[..], &picture.eye.extend(1.0).to_array()].concat();
        let camera = buffer(device, bytemuck::cast_slice(&camera), wgpu::BufferUsages::UNIFORM);
        let parts = picture
            .parts
            .iter()
            .flat_map(|part| part.frame.to_cols_array().into_iter().chain(part.tint).chain([part.opacity; 4]));
        let parts = buffer(device, bytemuck::cast_slice(&parts.collect::<Vec<f32>>()), wgpu::BufferUsages::VERTEX);

        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &sampled,
                depth_slice: None,
                resolve_target: Some(&resolved),
                ops: wgpu::Operations {
                    load: wgpu::LoadOp::Clear(wgpu::Color::TRANSPARENT),
                    store: wgpu::StoreOp::Discard,
                },
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &depth,
                depth_ops: Some(wgpu::Operations { load: wgpu::LoadOp::Clear(1.0), store: wgpu::StoreOp::Discard }),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        // Solids are drawn first, then ghosts, then fainter parts, which must not hide a ghost.
        let (solid, ghost, faint) = (1.0..2.0, 0.3..1.0, 0.0..0.3);
        for (pipeline, opacities) in [
            (&self.lit, solid),
            (&self.depth_only, ghost.clone()),
            (&self.lit, ghost),
            (&self.depth_only, faint.clone()),
            (&self.lit, faint),
        ] {
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, &bind(device, pipeline, 0, camera.as_entire_binding()), &[]);
            for (part, index) in picture
                .parts
                .iter()
                .zip(0..)
                .filter(|(part, _)| opacities.contains(&part.opacity) && !part.triangles.is_empty())
            {
                let upload = || {
                    (
                        part.triangles.clone(),
                        buffer(device, bytemuck::cast_slice(&part.triangles), wgpu::BufferUsages::VERTEX),
                    )
                };
                pass.set_vertex_buffer(0, self.buffers.entry(part.key()).or_insert_with(upload).1.slice(..));
                pass.set_vertex_buffer(1, parts.slice(index * 96..));
                pass.draw(0..part.triangles.len() as u32, 0..1);
            }
        }
        // Unused buffers are freed, since the robot may publish a new description at every tool change.
        self.buffers.retain(|_, (triangles, _)| Arc::strong_count(triangles) > 1);
        bind(device, &self.copy, 1, wgpu::BindingResource::TextureView(&resolved))
    }
}

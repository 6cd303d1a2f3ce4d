//! This file asks rcl for what r2r does not pass on: the services of the graph, and what a name is remapped to.

use std::{
    ffi::{CStr, CString, c_char},
    ptr::{null, null_mut},
};

use r2r_rcl::*;

// r2r generates no bindings for these two, which are declared in rcl's `expand_topic_name.h` and `remap.h`.
unsafe extern "C" {
    fn rcl_expand_topic_name(
        name: *const c_char,
        node: *const c_char,
        namespace: *const c_char,
        substitutions: *const rcutils_string_map_t,
        allocator: rcl_allocator_t,
        full: *mut *mut c_char,
    ) -> rcl_ret_t;
    fn rcl_remap_topic_name(
        local: *const rcl_arguments_t,
        global: *const rcl_arguments_t,
        name: *const c_char,
        node: *const c_char,
        namespace: *const c_char,
        allocator: rcl_allocator_t,
        remapped: *mut *mut c_char,
    ) -> rcl_ret_t;
}

fn checked(code: rcl_ret_t) -> r2r::Result<()> {
    if code == RCL_RET_OK as rcl_ret_t {
        return Ok(());
    }
    // SAFETY: It takes nothing. Otherwise rcl would print this error along with the next.
    unsafe { rcutils_reset_error() };
    Err(r2r::Error::from_rcl_error(code))
}

fn c_string(text: &str) -> r2r::Result<CString> {
    CString::new(text).map_err(|_| r2r::Error::RCL_RET_INVALID_ARGUMENT)
}

/// # Safety
/// rcl must have filled the array.
unsafe fn texts(array: &rcutils_string_array_t) -> Vec<String> {
    (0..array.size).map(|index| unsafe { CStr::from_ptr(*array.data.add(index)) }.to_string_lossy().into()).collect()
}

/// The full name that a topic, service or action has for this node, with the remappings of `--ros-args` applied.
pub fn resolve_name(node: &r2r::Node, name: &str) -> r2r::Result<String> {
    let (name, node_name, namespace) = (c_string(name)?, c_string(&node.name()?)?, c_string(&node.namespace()?)?);
    let words: Vec<CString> = std::env::args_os().filter_map(|word| c_string(&word.to_string_lossy()).ok()).collect();
    let words: Vec<*const c_char> = words.iter().map(|word| word.as_ptr()).collect();
    // SAFETY: Every pointer outlives its call, and all that rcl allocates is freed once.
    unsafe {
        let allocator = rcutils_get_default_allocator();
        let take = |text: *mut c_char| {
            let owned = (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned());
            allocator.deallocate.expect("the default allocator has it")(text.cast(), allocator.state);
            owned
        };
        let (mut arguments, mut substitutions) =
            (rcl_get_zero_initialized_arguments(), rcutils_get_zero_initialized_string_map());
        checked(rcl_parse_arguments(words.len() as i32, words.as_ptr(), allocator, &mut arguments))?;
        let (mut full, mut remapped, node, space) = (null_mut(), null_mut(), node_name.as_ptr(), namespace.as_ptr());
        let done = checked(rcutils_string_map_init(&mut substitutions, 0, allocator))
            .and_then(|()| {
                checked(rcl_expand_topic_name(name.as_ptr(), node, space, &substitutions, allocator, &mut full))
            })
            .and_then(|()| {
                checked(rcl_remap_topic_name(null(), &arguments, full, node, space, allocator, &mut remapped))
            });
        _ = (rcutils_string_map_fini(&mut substitutions), rcl_arguments_fini(&mut arguments));
        let (full, remapped) = (take(full), take(remapped));
        done.map(|()| remapped.or(full).unwrap_or_default())
    }
}

/// Each service's name and type.
pub type Services = Vec<(String, String)>;

/// A node in a context of its own, since r2r keeps its nodes' handles to itself. It only listens to discovery.
pub struct GraphNode {
    // rcl keeps the addresses of both.
    context: Box<rcl_context_t>,
    node: Box<rcl_node_t>,
}

// SAFETY: rcl ties neither handle to a thread.
unsafe impl Send for GraphNode {}

impl GraphNode {
    pub fn new(name: &str) -> r2r::Result<Self> {
        let name = c_string(name)?;
        // SAFETY: This is rcl's order of initialisation. `drop` takes what is only partly initialised too.
        unsafe {
            let mut own = Self {
                context: rcl_get_zero_initialized_context().into(),
                node: rcl_get_zero_initialized_node().into(),
            };
            let mut options = rcl_get_zero_initialized_init_options();
            checked(rcl_init_options_init(&mut options, rcutils_get_default_allocator()))?;
            let started = checked(rcl_init(0, null(), &options, &mut *own.context));
            _ = rcl_init_options_fini(&mut options);
            started?;
            let mut options = rcl_node_get_default_options();
            options.enable_rosout = false;
            checked(rcl_node_init(&mut *own.node, name.as_ptr(), c"/".as_ptr(), &mut *own.context, &options))?;
            Ok(own)
        }
    }

    /// Each node's name, and what it serves. The graph's plain list of services would have those with only a client too.
    pub fn nodes(&self) -> r2r::Result<Vec<(String, Services)>> {
        // SAFETY: Each list is zeroed before rcl fills it, read only after a success, and freed once.
        unsafe {
            let (mut allocator, mut found) = (rcutils_get_default_allocator(), Vec::new());
            let (mut names, mut spaces) =
                (rcutils_get_zero_initialized_string_array(), rcutils_get_zero_initialized_string_array());
            checked(rcl_get_node_names(&*self.node, allocator, &mut names, &mut spaces))?;
            for index in 0..names.size {
                let (name, space, mut list) =
                    (*names.data.add(index), *spaces.data.add(index), rmw_get_zero_initialized_names_and_types());
                // This fails for a node that has left since it was listed.
                if checked(rcl_get_service_names_and_types_by_node(&*self.node, &mut allocator, name, space, &mut list))
                    .is_ok()
                {
                    let mut services = Services::new();
                    for (index, service) in texts(&list.names).into_iter().enumerate() {
                        services.extend(texts(&*list.types.add(index)).into_iter().map(|own| (service.clone(), own)));
                    }
                    found.push((CStr::from_ptr(name).to_string_lossy().into(), services));
                    _ = rcl_names_and_types_fini(&mut list);
                }
            }
            _ = (rcutils_string_array_fini(&mut names), rcutils_string_array_fini(&mut spaces));
            Ok(found)
        }
    }
}

impl Drop for GraphNode {
    fn drop(&mut self) {
        // SAFETY: rcl allows each of these on a handle that is still zeroed.
        unsafe {
            _ = checked(rcl_node_fini(&mut *self.node));
            _ = checked(rcl_shutdown(&mut *self.context));
            _ = checked(rcl_context_fini(&mut *self.context));
        }
    }
}

//! This module loads a ROS type from the sourced workspace at run time, so that cellpilot works with types that it was
//! built without. It holds all of the ROS link's unsafe code.
//!
//! Every interface package installs two libraries for C. `rosidl_typesupport_c` has the handles that rcl needs, and
//! `rosidl_typesupport_introspection_c` describes where each field lies in a message's struct.

#![allow(unsafe_code)]

mod convert;
mod graph;
mod slots;

use std::{
    alloc::{self, Layout},
    ffi::c_void,
};

pub use graph::{GraphNode, Services, resolve_name};
use libloading::{Library, library_filename};
use r2r_rcl::{
    rosidl_message_type_support_t as MessageSupport, rosidl_runtime_c__message_initialization as Initialization,
    rosidl_service_type_support_t as ServiceSupport, rosidl_typesupport_introspection_c__MessageMembers as Members,
};
use serde_json::Value;
pub use slots::{Publisher, ServiceClient, subscribe};
#[cfg(feature = "internals")]
pub use slots::{deserialize_message, serialize_message};

use crate::supervisor::robot::interface::InterfaceError;

#[derive(Debug, thiserror::Error)]
pub enum TypeError {
    #[error("\"{0}\" is no name of a type, such as std_msgs/msg/Bool")]
    MalformedName(String),
    #[error("the package {package} cannot be loaded. Source the workspace that has it, and start again ({cause})")]
    NoPackage { package: String, cause: String },
    #[error("its package has no type {0}")]
    NoType(String),
    #[error("{name} is one type too many: cellpilot can use {most} types of message, and as many of service")]
    TooMany { name: String, most: usize },
}

/// Returns what a package's `typesupport` library has for the type `name`. `of` is "message" or "service".
fn handle<T>(typesupport: &str, of: &str, name: &str) -> Result<&'static T, TypeError> {
    let is_word = |part: &&str| !part.is_empty() && part.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    let parts: Vec<&str> = name.split('/').collect();
    if parts.len() != 3 || !parts.iter().all(is_word) {
        return Err(TypeError::MalformedName(name.into()));
    }
    // SAFETY: The name has no path, so the library is one that the sourced workspace puts on the library path.
    let library = unsafe { Library::new(library_filename(format!("{}__{typesupport}", parts[0]))) };
    let library = library.map_err(|error| {
        let cause = std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
        TypeError::NoPackage { package: parts[0].into(), cause }
    })?;
    let symbol = format!("{typesupport}__get_{of}_type_support_handle__{}", parts.join("__"));
    // SAFETY: rosidl gives such a function this signature, and it returns a static. The library is never unloaded.
    let handle =
        unsafe { library.get::<extern "C" fn() -> *const T>(symbol.as_bytes()).ok().and_then(|get| get().as_ref()) };
    std::mem::forget(library);
    handle.ok_or_else(|| TypeError::NoType(name.into()))
}

fn service_support(name: &str) -> Result<&'static ServiceSupport, TypeError> {
    handle("rosidl_typesupport_c", "service", name)
}

#[derive(Clone, Copy)]
pub struct MessageType {
    support: &'static MessageSupport,
    members: &'static Members,
}

// SAFETY: Both point to tables that nothing changes once the type has been loaded.
unsafe impl Send for MessageType {}
unsafe impl Sync for MessageType {}

impl MessageType {
    /// `name` is such as `std_msgs/msg/Bool`, or `std_srvs/srv/SetBool_Request` for a part of a service or an action.
    pub fn load(name: &str) -> Result<Self, TypeError> {
        let support = handle("rosidl_typesupport_c", "message", name)?;
        let introspection: &MessageSupport = handle("rosidl_typesupport_introspection_c", "message", name)?;
        // SAFETY: An introspection handle's data is the table of its members.
        Ok(Self { support, members: unsafe { &*introspection.data.cast() } })
    }

    /// The whole message that `fields` stand for, with the type's default in each field that they leave out.
    pub fn completed(self, fields: &Value) -> Result<Value, InterfaceError> {
        let message = self.create();
        // SAFETY: The message is of this type, and is destroyed once.
        unsafe {
            let whole = self.write(message, fields).map(|()| self.read(message));
            self.destroy(message);
            whole
        }
    }

    fn layout(self) -> Layout {
        // No field of a C struct needs more alignment than this.
        Layout::from_size_align(self.members.size_of_, 16).expect("the size of a struct")
    }

    fn create(self) -> *mut c_void {
        // SAFETY: rosidl gives every struct a member, so the size is not zero. Its init function expects zeroed memory.
        unsafe {
            let message: *mut c_void = alloc::alloc_zeroed(self.layout()).cast();
            if message.is_null() {
                alloc::handle_alloc_error(self.layout());
            }
            self.members.init_function.expect("rosidl sets it")(message, Initialization::ROSIDL_RUNTIME_C_MSG_INIT_ALL);
            message
        }
    }

    /// # Safety
    /// For this and the next two functions, `message` must have come from `create` of this type.
    unsafe fn destroy(self, message: *mut c_void) {
        unsafe {
            self.members.fini_function.expect("rosidl sets it")(message);
            alloc::dealloc(message.cast(), self.layout());
        }
    }

    unsafe fn read(self, message: *const c_void) -> Value {
        unsafe { convert::read_struct(self.members, message) }
    }

    unsafe fn write(self, message: *mut c_void, fields: &Value) -> Result<(), InterfaceError> {
        unsafe { convert::write_struct(self.members, message, fields, "message") }
    }
}

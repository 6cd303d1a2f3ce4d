//! These functions convert between JSON and a message's C struct, as its introspection table describes that.
//!
//! # Safety
//! Each takes a table and a pointer, which must point to an initialised value of just what the table describes.

use std::{
    borrow::Cow,
    ffi::{CStr, c_char, c_void},
};

use r2r_rcl::{
    rosidl_runtime_c__String as Text, rosidl_runtime_c__String__assignn as assign_text,
    rosidl_runtime_c__U16String as WideText, rosidl_runtime_c__U16String__assignn as assign_wide_text,
    rosidl_typesupport_introspection_c__MessageMember as Member,
    rosidl_typesupport_introspection_c__MessageMembers as Members,
};
use serde_json::{Map, Value};

use crate::{
    supervisor::robot::interface::{InterfaceError, wrong_value},
    text,
};

// These are the type ids of rosidl's `field_types.h`. Its `long double` is left out, since no .msg file can have one.
const FLOAT: u8 = 1;
const DOUBLE: u8 = 2;
const CHAR: u8 = 4;
const WCHAR: u8 = 5;
const BOOLEAN: u8 = 6;
const OCTET: u8 = 7;
const UINT8: u8 = 8;
const INT8: u8 = 9;
const UINT16: u8 = 10;
const INT16: u8 = 11;
const UINT32: u8 = 12;
const INT32: u8 = 13;
const UINT64: u8 = 14;
const INT64: u8 = 15;
const STRING: u8 = 16;
const WSTRING: u8 = 17;
const MESSAGE: u8 = 18;

/// rosidl adds this member to a message that has none.
const FILLER: &str = "structure_needs_at_least_one_member";

unsafe fn c_text<'a>(text: *const c_char) -> Cow<'a, str> {
    unsafe { CStr::from_ptr(text) }.to_string_lossy()
}

unsafe fn items<'a, T>(first: *const T, count: usize) -> &'a [T] {
    if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}

unsafe fn fields(members: &Members) -> impl Iterator<Item = (Cow<'_, str>, &Member)> {
    let all = unsafe { items(members.members_, members.member_count_ as usize) };
    all.iter().map(|member| (unsafe { c_text(member.name_) }, member)).filter(|(name, _)| name != FILLER)
}

unsafe fn nested(member: &Member) -> &Members {
    unsafe { &*(*member.members_).data.cast() }
}

pub unsafe fn read_struct(members: &Members, message: *const c_void) -> Value {
    let read = |(name, member): (Cow<str>, &Member)| unsafe {
        let field = message.byte_add(member.offset_ as usize);
        let value = match member.size_function.zip(member.get_const_function).filter(|_| member.is_array_) {
            Some((size, get)) => (0..size(field)).map(|index| read_item(member, get(field, index))).collect(),
            None => read_item(member, field),
        };
        (name.into_owned(), value)
    };
    Value::Object(unsafe { fields(members) }.map(read).collect::<Map<_, _>>())
}

/// A number that is not finite becomes null, since JSON has no other way to hold it.
unsafe fn read_item(member: &Member, item: *const c_void) -> Value {
    unsafe {
        match member.type_id_ {
            // By way of its shortest digits, 0.1 in 32 bits becomes 0.1 and not 0.10000000149.
            FLOAT => item.cast::<f32>().read().to_string().parse::<f64>().ok().into(),
            DOUBLE => item.cast::<f64>().read().into(),
            BOOLEAN => (item.cast::<u8>().read() != 0).into(),
            CHAR | OCTET | UINT8 => item.cast::<u8>().read().into(),
            INT8 => item.cast::<i8>().read().into(),
            WCHAR | UINT16 => item.cast::<u16>().read().into(),
            INT16 => item.cast::<i16>().read().into(),
            UINT32 => item.cast::<u32>().read().into(),
            INT32 => item.cast::<i32>().read().into(),
            UINT64 => item.cast::<u64>().read().into(),
            INT64 => item.cast::<i64>().read().into(),
            STRING => {
                let text = &*item.cast::<Text>();
                String::from_utf8_lossy(items(text.data.cast(), text.size)).into()
            }
            WSTRING => {
                let text = &*item.cast::<WideText>();
                String::from_utf16_lossy(items(text.data, text.size)).into()
            }
            MESSAGE => read_struct(nested(member), item),
            _ => Value::Null,
        }
    }
}

/// Sets the fields that `value` has. `path` is what an error calls the struct.
pub unsafe fn write_struct(
    members: &Members,
    message: *mut c_void,
    value: &Value,
    path: &str,
) -> Result<(), InterfaceError> {
    unsafe {
        let type_name =
            || format!("{}/{}", c_text(members.message_namespace_).replace("__", "/"), c_text(members.message_name_));
        let given = value.as_object().ok_or_else(|| wrong_value(path, format!("a table of {}", type_name()), value))?;
        given.iter().try_for_each(|(name, value)| {
            let path = format!("{path}.{name}");
            let Some((_, member)) = fields(members).find(|(own, _)| own == name) else {
                let fields = text::list(fields(members).map(|(name, _)| name));
                return Err(InterfaceError::UnknownField { path, type_name: type_name(), fields });
            };
            let field = message.byte_add(member.offset_ as usize);
            if member.is_array_ {
                write_list(member, field, value, &path)
            } else {
                write_item(member, field, value, &path)
            }
        })
    }
}

unsafe fn write_list(member: &Member, field: *mut c_void, value: &Value, path: &str) -> Result<(), InterfaceError> {
    let (lengths, expected) = match (member.array_size_, member.is_upper_bound_) {
        (0, _) => (0..=usize::MAX, "a list".to_owned()),
        (most, true) => (0..=most, format!("a list of at most {most}")),
        (exactly, false) => (exactly..=exactly, format!("a list of {exactly}")),
    };
    let list = value.as_array().filter(|list| lengths.contains(&list.len()));
    // A list of a fixed length has no function to resize it.
    let list = list.filter(|list| member.resize_function.is_none_or(|resize| unsafe { resize(field, list.len()) }));
    let (list, get) = list.zip(member.get_function).ok_or_else(|| wrong_value(path, expected, value))?;
    list.iter().enumerate().try_for_each(|(index, item)| unsafe { write_item(member, get(field, index), item, path) })
}

unsafe fn write_item(member: &Member, item: *mut c_void, value: &Value, path: &str) -> Result<(), InterfaceError> {
    macro_rules! whole {
        ($type:ty) => {{
            let number = value.as_number().and_then(|it| <$type>::try_from(it.as_i128()?).ok());
            let expected = || format!("a whole number, {} to {}", <$type>::MIN, <$type>::MAX);
            number.map(|number| item.cast::<$type>().write(number)).ok_or_else(expected)
        }};
    }
    let longest = Some(member.string_upper_bound_).filter(|bound| *bound > 0).unwrap_or(usize::MAX);
    let text = value.as_str().filter(|text| !text.contains('\0'));
    let is_done = |is_done: bool, expected: &str| if is_done { Ok(()) } else { Err(expected.to_owned()) };
    let written = unsafe {
        match member.type_id_ {
            FLOAT => {
                let number = value.as_f64().map(|number| number as f32).filter(|number| number.is_finite());
                is_done(number.map(|number| item.cast::<f32>().write(number)).is_some(), "a number")
            }
            DOUBLE => is_done(value.as_f64().map(|number| item.cast::<f64>().write(number)).is_some(), "a number"),
            BOOLEAN => is_done(value.as_bool().map(|flag| item.cast::<bool>().write(flag)).is_some(), "true or false"),
            CHAR | OCTET | UINT8 => whole!(u8),
            INT8 => whole!(i8),
            WCHAR | UINT16 => whole!(u16),
            INT16 => whole!(i16),
            UINT32 => whole!(u32),
            INT32 => whole!(i32),
            UINT64 => whole!(u64),
            INT64 => whole!(i64),
            STRING => {
                let assign =
                    |text: &str| text.len() <= longest && assign_text(item.cast(), text.as_ptr().cast(), text.len());
                is_done(text.is_some_and(assign), "text that fits")
            }
            WSTRING => {
                let assign = |units: Vec<u16>| {
                    units.len() <= longest && assign_wide_text(item.cast(), units.as_ptr(), units.len())
                };
                is_done(text.map(|text| text.encode_utf16().collect()).is_some_and(assign), "text that fits")
            }
            MESSAGE => return write_struct(nested(member), item, value, path),
            _ => is_done(false, "left out, since cellpilot cannot write its type"),
        }
    };
    written.map_err(|expected| wrong_value(path, expected, value))
}

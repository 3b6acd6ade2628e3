//! Buffers with their data, and arguments laid out as C lays them out.

use super::{ResolvedCase, Result, Unresolved};
use crate::expr::{Expr, Formula, Template};
use crate::input::files::join;
use crate::job::{Arg, ArgType, Buffer, Data, Pointer, Role, Rows};
use crate::manifest::{ArgKind, ArgSpec, BufferSpec, DataSpec};
use crate::model::dtype::{DType, Float, Number};

const POINTER_BYTES: usize = 8;

/// This limit is far past any device's memory, and low enough that sums over buffers and their copies cannot overflow.
const MAX_BUFFER_BYTES: u128 = 1 << 48;

/// `fill` is limited because it is evaluated on the host, which takes about a second for this many elements.
const MAX_FILLED_ELEMENTS: u64 = 1 << 24;

impl ResolvedCase<'_> {
    pub(super) fn arguments(&self) -> Result<(Vec<Buffer>, Vec<Arg>)> {
        let mut buffers = Vec::new();
        let args = self.kernel().args.iter().map(|spec| Ok(self.argument(spec, &mut buffers)?.0));
        let args = args.collect::<Result<_>>()?;
        Ok((buffers, args))
    }

    /// Lays out one argument, and returns it with its alignment.
    fn argument(&self, spec: &ArgSpec, buffers: &mut Vec<Buffer>) -> Result<(Arg, usize)> {
        let mut arg = Arg::of_bytes(&spec.name, Vec::new(), Vec::new());
        let mut alignment = POINTER_BYTES;
        match &spec.kind {
            ArgKind::Null => (arg.bytes, arg.passed_as) = (vec![0; POINTER_BYTES], ArgType::Null),
            ArgKind::Stream => arg.passed_as = ArgType::Stream,
            ArgKind::Buffer(buffer) => {
                arg.bytes.resize(POINTER_BYTES, 0);
                arg.pointers.push(Pointer { offset: 0, buffer: buffers.len() });
                let buffer = self.buffer(spec, buffer)?;
                arg.passed_as = ArgType::Pointer(buffer.dtype);
                buffers.push(buffer);
            }
            ArgKind::Scalar { dtype, values } => {
                let dtype = self.dtype(dtype)?;
                alignment = dtype.bytes() as usize;
                for expr in values {
                    for number in expr.numbers(self.scope_for(expr)?)? {
                        arg.bytes.extend(&self.bits(spec, expr, dtype, number)?.to_le_bytes()[..alignment]);
                    }
                }
                if arg.bytes.is_empty() {
                    return Err(spec.place.error(format!("`{}` has no value", spec.name)).into());
                }
                arg.passed_as =
                    if arg.bytes.len() == alignment { ArgType::Scalar(dtype) } else { ArgType::Bytes(arg.bytes.len()) };
            }
            ArgKind::Struct(fields) => {
                alignment = spec.alignment;
                for field_spec in fields {
                    let (field, field_alignment) = self.argument(field_spec, buffers)?;
                    let start = field_spec.offset.unwrap_or(arg.bytes.len().next_multiple_of(field_alignment));
                    if start < arg.bytes.len() {
                        let overlap = format!(
                            "`{}` is at {start}, and the fields before it end at {}",
                            field.name,
                            arg.bytes.len()
                        );
                        return Err(field_spec.place.error(overlap).into());
                    }
                    arg.bytes.resize(start, 0);
                    arg.bytes.extend(field.bytes);
                    arg.pointers.extend(field.pointers.iter().map(|p| Pointer { offset: start + p.offset, ..*p }));
                    alignment = alignment.max(field_alignment);
                }
                // An empty struct has one byte in C++.
                arg.bytes.resize(arg.bytes.len().max(1).next_multiple_of(alignment), 0);
                arg.passed_as = ArgType::Bytes(arg.bytes.len());
            }
        }
        Ok((arg, alignment.max(spec.alignment)))
    }

    fn dtype(&self, template: &Template) -> Result<DType> {
        Ok(self.text(template)?.parse().map_err(|why: String| template.place.error(why))?)
    }

    /// Encodes a number. A value that outgrows its type on one shape skips that shape; one that never could fit is an
    /// error in the manifest.
    fn bits(&self, arg: &ArgSpec, expr: &Expr, dtype: DType, number: Number) -> Result<u64> {
        dtype.encode(number).ok_or_else(|| {
            let is_fraction = number.whole().is_none() && !matches!(dtype, DType::Float(_));
            if is_fraction || expr.names.is_empty() {
                return expr.fault(&self.scope, &format!("is {number}, which does not fit {dtype}")).into();
            }
            Unresolved::Skipped(format!("`{}` would be {number}, which does not fit {dtype}", arg.name))
        })
    }

    fn buffer(&self, arg: &ArgSpec, spec: &BufferSpec) -> Result<Buffer> {
        let dtype = self.dtype(&spec.dtype)?;
        let len = self.count(&spec.len)?;
        let bytes = len.saturating_mul(dtype.bits().into()).div_ceil(8);
        if bytes > MAX_BUFFER_BYTES {
            let reason = format!("`{}` needs {bytes} bytes of memory, more than any device has free", arg.name);
            return Err(Unresolved::Skipped(reason));
        }
        let len = len as u64;
        let is_float = matches!(dtype, DType::Float(_));
        let data = match (&spec.data, spec.role) {
            (Some(data), _) => Some(self.data(arg, data, dtype, len)?),
            (None, Role::Zeroed) => Some(Data::Constant { bits: 0 }),
            (None, Role::Output | Role::Scratch) => None,
            // These are the scales 1/2, 1 and 2.
            (None, _) if dtype == DType::Float(Float::E8m0) => Some(Data::Integers { first: 126, span: 2 }),
            (None, _) if dtype == DType::Float(Float::E2m1) => Some(Data::Integers { first: 0, span: 15 }),
            (None, _) if is_float => Some(Data::Uniform { low: -1.0, high: 1.0 }),
            (None, _) if dtype == DType::Bool => Some(Data::Integers { first: 0, span: 1 }),
            (None, _) if self.kernel().prepare.is_some() => Some(Data::Constant { bits: 0 }),
            (None, _) => {
                let ways = "`uniform = [low, high]`, `constant`, `fill` or `file`";
                return Err(arg.place.error(format!("the integer input `{}` needs {ways}", arg.name)).into());
            }
        };
        let tolerance = spec.tolerance.as_ref().or(self.kernel().tolerance.as_ref().filter(|_| is_float));
        let tolerance = tolerance.filter(|_| spec.role.is_checked());

        Ok(Buffer {
            name: arg.name.clone(),
            has_default_data: spec.data.is_none() && matches!(data, Some(Data::Uniform { .. })),
            max_wrong: self.max_wrong(spec.max_wrong.as_ref())?,
            tolerance: tolerance.map_or(Ok(dtype.default_tolerance()), |expr| self.amount(expr))?,
            scale: spec.scale.as_ref().map(|expr| self.amount(expr)).transpose()?,
            rows: spec.rows.as_ref().map(|rows| self.rows(rows, dtype)).transpose()?,
            padding: None,
            role: spec.role,
            dtype,
            len,
            data,
        })
    }

    pub(super) fn max_wrong(&self, stated: Option<&Expr>) -> Result<f64> {
        stated.map_or(Ok(0.0), |expr| match self.amount(expr)? {
            share if share < 1.0 => Ok(share),
            _ => Err(expr.fault(&self.scope, "is a share, and so must be less than 1").into()),
        })
    }

    fn rows(&self, [len, low, high]: &[Expr; 3], dtype: DType) -> Result<Rows> {
        if !matches!(dtype, DType::Float(_)) {
            return Err(len.place.error(format!("`rows` scales floats, not {dtype}")).into());
        }
        let len = self.count(len)?.clamp(1, MAX_BUFFER_BYTES) as u64;
        Ok(Rows { len, scale: [self.amount(low)?, self.amount(high)?] })
    }

    fn data(&self, arg: &ArgSpec, spec: &DataSpec, dtype: DType, len: u64) -> Result<Data> {
        let is_float = matches!(dtype, DType::Float(_));
        match spec {
            DataSpec::Uniform(low, high) => self.uniform(arg, low, high, dtype, len),
            DataSpec::Normal(mean, _) if !is_float => {
                Err(mean.place.error(format!("`normal` makes floats, and `{}` is {dtype}", arg.name)).into())
            }
            DataSpec::Normal(mean, deviation) => {
                Ok(Data::Normal { mean: self.finite(arg, mean, dtype)?, deviation: self.amount(deviation)? })
            }
            DataSpec::Constant(expr) => Ok(Data::Constant { bits: self.bits(arg, expr, dtype, self.number(expr)?)? }),
            DataSpec::Fill(_) if len > MAX_FILLED_ELEMENTS => Err(Unresolved::Skipped(format!(
                "`{}` has {len} elements, and `fill` is limited to {MAX_FILLED_ELEMENTS}",
                arg.name
            ))),
            DataSpec::Fill(expr) => {
                if expr.names.iter().any(|name| name != Formula::INDEX && self.scope.get(name).is_none()) {
                    self.scope_for(expr)?;
                }
                let formula = Formula::new(expr, &self.scope);
                formula.check_first_element(dtype, len)?;
                Ok(Data::Formula(formula))
            }
            DataSpec::File(template, files) => {
                let (path, needed) = (join("", &self.text(template)?), dtype.bytes_of(len));
                let fault = match files.iter().find(|(file, _)| file.path == path) {
                    Some((file, bytes)) if *bytes == needed => return Ok(Data::File(file.clone())),
                    Some((_, bytes)) => {
                        format!("{path} has {bytes} bytes, and `{}` needs {needed} ({len} of {dtype})", arg.name)
                    }
                    None => format!("there is no file {path}, which `{}` needs", arg.name),
                };
                Err(arg.place.error(format!("{fault} for {}", self.shape)).into())
            }
        }
    }

    fn finite(&self, arg: &ArgSpec, expr: &Expr, dtype: DType) -> Result<f64> {
        let number = self.number(expr)?;
        if !number.as_f64().is_finite() {
            return Err(expr.fault(&self.scope, "is not finite").into());
        }
        self.bits(arg, expr, dtype, number).map(|_| number.as_f64())
    }

    fn uniform(&self, arg: &ArgSpec, low: &Expr, high: &Expr, dtype: DType, len: u64) -> Result<Data> {
        let (from, to) = (self.number(low)?, self.number(high)?);
        let is_empty = from.whole().zip(to.whole()).map_or(from.as_f64() >= to.as_f64(), |(from, to)| from >= to);
        if is_empty && len == 0 {
            return Ok(Data::Constant { bits: 0 });
        } else if is_empty {
            return Err(low.place.error(format!("`uniform` is empty: {from} is not below {to}")).into());
        }
        if matches!(dtype, DType::Float(_)) {
            return Ok(Data::Uniform { low: self.finite(arg, low, dtype)?, high: self.finite(arg, high, dtype)? });
        }
        let last = to.whole().map_or(to, |end| Number::Int(end.saturating_sub(1)));
        let (first, last) = (self.bits(arg, low, dtype, from)?, self.bits(arg, high, dtype, last)?);
        Ok(Data::Integers { first, span: last.wrapping_sub(first) & (u64::MAX >> (64 - 8 * dtype.bytes())) })
    }
}

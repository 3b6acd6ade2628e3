//! An expression's tree, as MiniJinja's parser reads it. MiniJinja's own evaluator has no bounds on time or memory.

use itertools::Itertools;
use minijinja::Value as Operand;
use minijinja::machinery::ast::{self, BinOpKind, CallArg, CompareOpKind, UnaryOpKind};
use minijinja::machinery::parse_expr;

use super::functions::Callable;
use super::limits::{EvalError, Evaluated};
use super::operators::{Arithmetic, Comparison};

/// A node of an expression. Its operands are in the order in which they are written.
pub(super) struct Tree {
    pub form: Form,
    pub operands: Vec<Tree>,
}

pub(super) enum Form {
    Literal(Operand),
    /// A variable. The device's have dotted names.
    Name(String),
    List,
    /// The operands are keys and values in turn.
    Map,
    Not,
    Negate,
    And,
    Or,
    /// The operands are the test, the value if it holds, and the value if it does not.
    Conditional,
    Arithmetic(Arithmetic),
    Concatenate,
    /// One comparison stands between each two operands, as in `0 < N <= 64`.
    Compare(Vec<Comparison>),
    Index,
    /// The operands are the value, then its start, stop and step.
    Slice,
    Call(Callable),
    /// A list whose items are arguments of a call.
    Splat,
}

impl Tree {
    pub fn literal(value: Operand) -> Self {
        Self { form: Form::Literal(value), operands: Vec::new() }
    }

    pub fn parse(source: &str) -> Evaluated<Self> {
        Self::convert(&parse_expr(source)?)
    }

    fn convert(expr: &ast::Expr<'_>) -> Evaluated<Self> {
        if let Some(name) = dotted_name(expr) {
            return Ok(Self { form: Form::Name(name), operands: Vec::new() });
        }
        let (form, parts) = take_apart(expr)?;
        let mut operands = Vec::new();
        for part in parts {
            operands.push(match part {
                Subtree::Plain(expr) => Self::convert(expr)?,
                Subtree::Splat(expr) => Self { form: Form::Splat, operands: vec![Self::convert(expr)?] },
                Subtree::Literal(value) => Self::literal(value),
            });
        }
        Ok(Self { form, operands })
    }

    /// Every variable that the tree reads, in any branch.
    pub fn names(&self) -> Vec<String> {
        let (mut pending, mut names) = (vec![self], Vec::new());
        while let Some(Self { form, operands }) = pending.pop() {
            match form {
                Form::Name(name) => names.push(name.clone()),
                Form::Call(callable) => names.extend(callable.unknown_function().map(str::to_owned)),
                _ => {}
            }
            pending.extend(operands);
        }
        names.into_iter().sorted().dedup().collect()
    }

    /// The largest subtrees that read no variable.
    pub fn constant_parts(&self) -> Vec<&Self> {
        let parts = self.operands.iter().flat_map(Self::constant_parts).collect_vec();
        let are_all_constant = parts.len() == self.operands.len()
            && parts.iter().zip(&self.operands).all(|(part, operand)| std::ptr::eq(*part, operand));
        if are_all_constant && !matches!(self.form, Form::Name(_)) { vec![self] } else { parts }
    }
}

enum Subtree<'a, 's> {
    Plain(&'a ast::Expr<'s>),
    Splat(&'a ast::Expr<'s>),
    Literal(Operand),
}

fn dotted_name(expr: &ast::Expr<'_>) -> Option<String> {
    match expr {
        ast::Expr::Var(variable) => Some(variable.id.into()),
        ast::Expr::GetAttr(field) => Some(format!("{}.{}", dotted_name(&field.expr)?, field.name)),
        _ => None,
    }
}

fn take_apart<'a, 's>(expr: &'a ast::Expr<'s>) -> Evaluated<(Form, Vec<Subtree<'a, 's>>)> {
    use Subtree::{Literal, Plain};
    let or = |expr: &'a Option<ast::Expr<'s>>, absent: Operand| expr.as_ref().map_or(Literal(absent), Plain);
    let call = |callable, subject: Option<&'a ast::Expr<'s>>, arguments: &'a [CallArg<'s>]| {
        let arguments = arguments.iter().map(|argument| match argument {
            CallArg::Pos(expr) => Ok(Plain(expr)),
            CallArg::PosSplat(expr) => Ok(Subtree::Splat(expr)),
            CallArg::Kwarg(..) | CallArg::KwargSplat(_) => Err(EvalError::Invalid("arguments have no names".into())),
        });
        Ok::<_, EvalError>((
            Form::Call(callable),
            subject.map(Plain).map(Ok).into_iter().chain(arguments).try_collect()?,
        ))
    };
    Ok(match expr {
        ast::Expr::Var(variable) => (Form::Name(variable.id.into()), Vec::new()),
        ast::Expr::Const(constant) => (Form::Literal(constant.value.clone()), Vec::new()),
        ast::Expr::List(list) => (Form::List, list.items.iter().map(Plain).collect()),
        ast::Expr::Map(map) => (Form::Map, map.keys.iter().interleave(&map.values).map(Plain).collect()),
        ast::Expr::UnaryOp(unary) => {
            (if matches!(unary.op, UnaryOpKind::Not) { Form::Not } else { Form::Negate }, vec![Plain(&unary.expr)])
        }
        ast::Expr::BinOp(binary) => (binary_form(&binary.op), vec![Plain(&binary.left), Plain(&binary.right)]),
        ast::Expr::Compare(chain) => {
            let operands = std::iter::once(&chain.expr).chain(chain.ops.iter().map(|link| &link.expr));
            (Form::Compare(chain.ops.iter().map(|link| comparison(&link.op)).collect()), operands.map(Plain).collect())
        }
        ast::Expr::IfExpr(choice) => (
            Form::Conditional,
            vec![Plain(&choice.test_expr), Plain(&choice.true_expr), or(&choice.false_expr, Operand::UNDEFINED)],
        ),
        ast::Expr::GetAttr(field) => (Form::Index, vec![Plain(&field.expr), Literal(field.name.into())]),
        ast::Expr::GetItem(item) => (Form::Index, vec![Plain(&item.expr), Plain(&item.subscript_expr)]),
        ast::Expr::Slice(slice) => {
            let bounds = [&slice.start, &slice.stop, &slice.step].map(|bound| or(bound, Operand::from(())));
            (Form::Slice, std::iter::once(Plain(&slice.expr)).chain(bounds).collect())
        }
        ast::Expr::Filter(filter) => call(Callable::Filter(filter.name.into()), filter.expr.as_ref(), &filter.args)?,
        ast::Expr::Test(test) => call(Callable::Test(test.name.into()), Some(&test.expr), &test.args)?,
        ast::Expr::Call(function) => {
            let name = dotted_name(&function.expr)
                .ok_or_else(|| EvalError::Invalid("only a function can be called".into()))?;
            call(Callable::function(name), None, &function.args)?
        }
    })
}

fn binary_form(operator: &BinOpKind) -> Form {
    let compare = |comparison| Form::Compare(vec![comparison]);
    match operator {
        BinOpKind::Eq => compare(Comparison::Equal),
        BinOpKind::Ne => compare(Comparison::Unequal),
        BinOpKind::Lt => compare(Comparison::Less),
        BinOpKind::Lte => compare(Comparison::AtMost),
        BinOpKind::Gt => compare(Comparison::Greater),
        BinOpKind::Gte => compare(Comparison::AtLeast),
        BinOpKind::In => compare(Comparison::In),
        BinOpKind::ScAnd => Form::And,
        BinOpKind::ScOr => Form::Or,
        BinOpKind::Concat => Form::Concatenate,
        BinOpKind::Add => Form::Arithmetic(Arithmetic::Add),
        BinOpKind::Sub => Form::Arithmetic(Arithmetic::Subtract),
        BinOpKind::Mul => Form::Arithmetic(Arithmetic::Multiply),
        BinOpKind::Div => Form::Arithmetic(Arithmetic::Divide),
        BinOpKind::FloorDiv => Form::Arithmetic(Arithmetic::FloorDivide),
        BinOpKind::Rem => Form::Arithmetic(Arithmetic::Remainder),
        BinOpKind::Pow => Form::Arithmetic(Arithmetic::Power),
    }
}

fn comparison(operator: &CompareOpKind) -> Comparison {
    match operator {
        CompareOpKind::Eq => Comparison::Equal,
        CompareOpKind::Ne => Comparison::Unequal,
        CompareOpKind::Lt => Comparison::Less,
        CompareOpKind::Lte => Comparison::AtMost,
        CompareOpKind::Gt => Comparison::Greater,
        CompareOpKind::Gte => Comparison::AtLeast,
        CompareOpKind::In => Comparison::In,
        CompareOpKind::NotIn => Comparison::NotIn,
    }
}

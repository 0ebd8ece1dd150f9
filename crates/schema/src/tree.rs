//! A schema as a tree for people, with references followed and `allOf` merged.

use serde_json::Value;

use crate::Schema;
use crate::compare::{in_words, label};
use crate::formula::{Formula, Id, Kinds, Node, Variant};
use crate::outline::outline;

const MAX_DEPTH: usize = 8;
const MAX_FIELDS: usize = 1_500;

/// One place in a value.
pub struct Field {
    pub name: String,
    pub is_required: bool,
    pub is_deprecated: bool,
    pub description: Option<String>,
    pub default: Option<Value>,
    /// As in `string | null`.
    pub summary: String,
    /// What may stand there. Empty for any value, where the schema holds itself, and where the tree is cut.
    pub forms: Vec<Form>,
}

pub struct Form {
    /// A type of JSON Schema.
    pub kind: &'static str,
    /// What tells it from the other forms of its field.
    pub label: String,
    /// Every value, if they are listed.
    pub values: Vec<Value>,
    /// As in `at most 5 items`.
    pub demands: Vec<String>,
    pub members: Vec<Field>,
    /// Each item of an array, or each value of a map.
    pub each: Option<Box<Field>>,
}

struct Grower<'a> {
    formula: &'a Formula,
    /// The keywords of the forms that are being grown.
    open: Vec<Vec<Id>>,
}

impl Schema {
    /// A large schema is cut at one depth throughout, rather than its later fields being lost.
    pub fn tree(&self) -> Field {
        let grow = |depth| {
            let mut room = MAX_FIELDS;
            let root =
                Grower { formula: &self.formula, open: Vec::new() }.field("", &[self.root], true, depth, &mut room);
            (root, room > 0)
        };
        let fitting = (3..=MAX_DEPTH).rev().map(grow).find(|(_, fits)| *fits);
        fitting.unwrap_or_else(|| grow(2)).0
    }
}

impl Grower<'_> {
    fn field(&mut self, name: &str, schemas: &[Id], is_required: bool, depth: usize, room: &mut usize) -> Field {
        let variants = Variant::expand(self.formula, schemas, &[]);
        *room = room.saturating_sub(variants.len().max(1));
        let note = |keyword| variants.iter().find_map(|variant| variant.note(keyword));
        let mut forms = Vec::new();
        for variant in &variants {
            let kinds = match (variant.kinds, &variant.values) {
                (Kinds::ANY, None) if variant.names.is_empty() && !self.open.is_empty() => Kinds::NONE,
                (Kinds::ANY, None) => Kinds::OBJECT,
                (kinds, _) => kinds,
            };
            let is_cut =
                kinds.meets(Kinds::OBJECT | Kinds::ARRAY) && (depth == 0 || self.open.contains(&variant.parts));
            if is_cut || kinds == Kinds::NONE || variants.len() > MAX_FIELDS {
                forms.clear();
                break;
            }
            self.open.push(variant.parts.clone());
            for (kind, kinds) in kinds.by_name() {
                let own = label(self.formula, &variants, variant).filter(|_| kinds == Kinds::OBJECT);
                forms.push(self.form(
                    variant,
                    (kind, kinds),
                    own,
                    if *room == 0 { 0 } else { depth.saturating_sub(1) },
                    room,
                ));
            }
            self.open.pop();
        }
        Field {
            name: name.to_owned(),
            is_deprecated: note("deprecated").is_some_and(|flag| flag == true),
            description: note("description").and_then(Value::as_str).map(str::to_owned),
            default: note("default").cloned(),
            summary: outline(self.formula, &variants, 0),
            is_required,
            forms,
        }
    }

    fn form(
        &mut self,
        variant: &Variant,
        (kind, kinds): (&'static str, Kinds),
        label: Option<String>,
        depth: usize,
        room: &mut usize,
    ) -> Form {
        let formula = self.formula;
        let nodes = || variant.parts.iter().map(|&part| &formula[part]);
        let is_demand = |node: &&Node| {
            matches!(
                node,
                Node::Bound(_)
                    | Node::MultipleOf(_)
                    | Node::Pattern(_)
                    | Node::AtLeast(..)
                    | Node::AtMost(..)
                    | Node::Unique
            )
        };
        let format = variant.note("format").and_then(Value::as_str).map(|format| format!("format {format}"));
        let demands =
            format.into_iter().chain(nodes().filter(is_demand).map(in_words)).filter(|_| kinds != Kinds::NULL);
        let values =
            variant.values.iter().flat_map(|values| &values.list).filter(|value| kinds.meets(Kinds::of(value)));

        let names = variant.names.iter().filter(|_| kinds == Kinds::OBJECT);
        let members = names.map(|name| {
            let certain =
                variant.properties[name].iter().enumerate().filter(|&(index, &(_, always))| always || index == 0);
            let schemas: Vec<_> = certain.map(|(_, &(schema, _))| schema).collect();
            self.field(name, &schemas, variant.requires(formula, name), depth, room)
        });
        let members = members.collect();
        let holds_each = |node: &&Node| match kinds {
            Kinds::ARRAY => matches!(node, Node::Items(0, _)),
            Kinds::OBJECT => formula.makes_a_map(node),
            _ => false,
        };
        let each: Vec<_> = nodes().filter(holds_each).flat_map(Node::children).copied().collect();
        Form {
            label: label.unwrap_or_else(|| kind.to_owned()),
            values: values.cloned().collect(),
            demands: demands.collect(),
            each: (!each.is_empty()).then(|| Box::new(self.field("", &each, true, depth, room))),
            kind,
            members,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_tree_follows_references_names_branches_and_ends_on_recursion() {
        let tagged = |tag| json!({"type": "object", "properties": {"kind": {"const": tag}}, "required": ["kind"]});
        let schema = json!({
            "$defs": {"size": {"type": "integer", "maximum": 9, "description": "How many"}},
            "properties": {"size": {"$ref": "#/$defs/size"}, "next": {"$ref": "#"}, "shape": {"oneOf": [tagged("a"), tagged("b")]}},
            "required": ["size"],
        });
        let tree = Schema::parse(&schema).unwrap().tree();
        let [size, next, shape] = &tree.forms[0].members[..] else { panic!("three members") };
        assert_eq!((size.is_required, size.description.as_deref()), (true, Some("How many")));
        assert_eq!(size.forms[0].demands, ["a number of at most 9"]);
        assert_eq!((next.forms.len(), &*next.summary), (0, "object"));
        assert_eq!(shape.forms.iter().map(|form| &form.label).collect::<Vec<_>>(), [r#"kind = "a""#, r#"kind = "b""#]);
    }

    #[test]
    fn a_deep_or_wide_tree_is_cut_at_one_depth() {
        fn depths(field: &Field) -> (usize, usize) {
            let members = field.forms.iter().flat_map(|form| &form.members).map(depths);
            members.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).map_or((0, 0), |(least, most)| (least + 1, most + 1))
        }
        let of = |names: &[&str], levels| {
            let level = |inner: Value, _| json!({"type": "object", "properties": names.iter().map(|&name| (name, inner.clone())).collect::<Value>()});
            depths(&Schema::parse(&(0..levels).fold(json!({"type": "string"}), level)).unwrap().tree())
        };
        assert_eq!([of(&["a"], 20), of(&["a", "b", "c"], 7)], [(8, 8), (6, 6)]);
    }
}

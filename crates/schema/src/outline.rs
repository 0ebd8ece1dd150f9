//! A schema on one line, in the manner of a TypeScript type.

use crate::Schema;
use crate::formula::{Formula, Id, Kinds, Node, Variant};

/// Alternatives past this many are left out, since the line is for reading.
const MAX_ALTERNATIVES: usize = 12;

impl Schema {
    /// For example `{ q: string, limit?: integer, tags?: string[] }`, with nested objects spelled
    /// out `depth` levels deep.
    pub fn outline(&self, depth: usize) -> String {
        let variants = Variant::expand(&self.formula, &[self.root], &[]);
        match &variants[..] {
            [only] if only.names.is_empty() && only.kinds.meets(Kinds::OBJECT) && !only.is_map(&self.formula, true) => {
                "{}".to_owned()
            }
            _ => outline(&self.formula, &variants, depth),
        }
    }
}

pub(crate) fn outline(formula: &Formula, variants: &[Variant], depth: usize) -> String {
    // An array shows its items even at depth 0, and may hold itself.
    const ARRAY_LEVELS: usize = 2;
    Writer { formula }.union(variants, depth, ARRAY_LEVELS)
}

struct Writer<'a> {
    formula: &'a Formula,
}

impl Writer<'_> {
    fn union(&self, variants: &[Variant], depth: usize, arrays: usize) -> String {
        let mut alternatives: Vec<String> = Vec::new();
        for alternative in variants.iter().flat_map(|variant| self.alternatives(variant, depth, arrays)) {
            if alternatives.len() == MAX_ALTERNATIVES {
                alternatives.push("…".to_owned());
                break;
            }
            if !alternatives.contains(&alternative) {
                alternatives.push(alternative);
            }
        }
        if alternatives.is_empty() { "nothing".to_owned() } else { alternatives.join(" | ") }
    }

    fn alternatives(&self, variant: &Variant, depth: usize, arrays: usize) -> Vec<String> {
        if let Some(values) = &variant.values {
            return values
                .list
                .iter()
                .filter(|value| variant.kinds.meets(Kinds::of(value)))
                .map(ToString::to_string)
                .collect();
        }
        let kinds = match variant.kinds {
            Kinds::ANY if variant.names.is_empty() => return vec!["any".to_owned()],
            Kinds::ANY => Kinds::OBJECT,
            kinds => kinds,
        };
        let each = kinds.by_name().map(|(name, kinds)| match kinds {
            Kinds::OBJECT if depth > 0 && !variant.names.is_empty() => self.object(variant, depth - 1),
            Kinds::OBJECT
                if depth > 0
                    && let Some(values) = self.map_values(variant) =>
            {
                format!("{{ [key]: {} }}", self.of(&[values], depth - 1, arrays))
            }
            Kinds::ARRAY if arrays > 0 => self.array(variant, depth, arrays - 1),
            _ => name.to_owned(),
        });
        each.collect()
    }

    fn of(&self, schemas: &[Id], depth: usize, arrays: usize) -> String {
        self.union(&Variant::expand(self.formula, schemas, &[]), depth, arrays)
    }

    fn object(&self, variant: &Variant, depth: usize) -> String {
        let members = variant.names.iter().map(|name| {
            let schemas = &variant.properties[name];
            let certain = schemas.iter().enumerate().filter(|&(index, &(_, always))| always || index == 0);
            let schemas: Vec<_> = certain.map(|(_, &(schema, _))| schema).collect();
            let mark = if variant.requires(self.formula, name) { "" } else { "?" };
            format!("{name}{mark}: {}", self.of(&schemas, depth, 2))
        });
        format!("{{ {} }}", members.collect::<Vec<_>>().join(", "))
    }

    fn map_values(&self, variant: &Variant) -> Option<Id> {
        let rule = variant.parts.iter().map(|&part| &self.formula[part]).find(|node| self.formula.makes_a_map(node))?;
        rule.children().first().copied()
    }

    fn array(&self, variant: &Variant, depth: usize, arrays: usize) -> String {
        let nodes = || variant.parts.iter().map(|&part| &self.formula[part]);
        let slots: Vec<_> = nodes()
            .filter(|node| matches!(node, Node::Item(..)))
            .map(|slot| self.of(slot.children(), depth, arrays))
            .collect();
        let items: Vec<_> =
            nodes().filter(|node| matches!(node, Node::Items(..))).flat_map(Node::children).copied().collect();
        match self.of(&items, depth, arrays) {
            _ if !slots.is_empty() => format!("[{}]", slots.join(", ")),
            _ if items.is_empty() => "array".to_owned(),
            union if union.contains(" | ") && !union.starts_with('{') => format!("({union})[]"),
            single => format!("{single}[]"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_outline_follows_references_and_ends_on_recursion() {
        let schema = Schema::parse(&json!({
            "type": "object",
            "properties": {
                "q": {"type": ["string", "null"]},
                "sort": {"type": "array", "items": {"enum": ["asc", "desc"]}},
                "next": {"$ref": "#"},
                "nest": {"type": "array", "items": {"$ref": "#/properties/nest"}},
                "data": true,
            },
            "required": ["q"],
        }));
        let expected =
            r#"{ q: string | null, sort?: ("asc" | "desc")[], next?: object, nest?: array[][], data?: any }"#;
        assert_eq!(schema.unwrap().outline(1), expected);
    }
}

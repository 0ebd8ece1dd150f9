//! JSON Schema of any dialect to a [`Formula`].
//!
//! A keyword with a value of the wrong type is skipped here: the meta-schema refuses it afterwards.

use std::collections::HashMap;
use std::sync::Arc;

use num_traits::ToPrimitive;
use referencing::{Draft, Registry, Resolver, ResourceRef};
use serde_json::{Map, Value};

use super::unevaluated::Unevaluated;
use super::{Bound, Formula, Id, Keys, Kinds, Measure, Name, Node, Notes};
use crate::number::exact;
use crate::{Constraint, SchemaError};

const MAX_NODES: usize = 1_000_000;
/// How deep, and how large once shared parts are counted each time, the applicators on one value may be.
const MAX_NESTING: usize = 400;
const MAX_EXPANSION: usize = 1_000_000;
const BASE_URI: &str = "json-schema:///";
const NOTES: [&str; 6] = ["description", "title", "default", "examples", "format", "deprecated"];

pub(crate) fn lower(json: &Value, draft: Draft) -> Result<(Formula, Id), SchemaError> {
    let unresolved = |error: referencing::Error| SchemaError::UnresolvedRef(error.to_string());
    let registry = Registry::new().draft(draft).add(BASE_URI, ResourceRef::new(json, draft));
    let registry = registry.and_then(|registry| registry.prepare()).map_err(unresolved)?;
    let resolver = registry.resolver(referencing::uri::from_str(BASE_URI).map_err(unresolved)?);
    let (json, resolver, _) = resolver.lookup("#").map_err(unresolved)?.into_inner();

    let text = json.to_string();
    let mut lowering = Lowering {
        is_dynamic: text.contains("\"$dynamicRef\"") || text.contains("\"$recursiveRef\""),
        ..Lowering::default()
    };
    let root = lowering.schedule(Source { json, resolver, draft }.within(json)?);
    while let Some((id, source)) = lowering.waiting.pop() {
        let node = lowering.schema(id, &source)?;
        lowering.formula.replace(id, node);
        if lowering.formula.slots.len() > MAX_NODES {
            return Err(SchemaError::TooComplex(format!("it has more than {MAX_NODES} keywords")));
        }
    }

    let Lowering { mut formula, unions, unevaluated, .. } = lowering;
    let mut extents = HashMap::new();
    formula.ids().try_for_each(|id| extent(&formula, id, 0, &mut extents).map(drop))?;
    for (union, exclusion) in unions {
        formula.settle_union(union, exclusion);
    }
    formula.settle_unevaluated(&unevaluated)?;
    // `{"not": {}}` is how some generators write `false`.
    for id in formula.ids() {
        if let Node::Keyword(_, _, meaning) = formula[id]
            && matches!(formula[meaning], Node::Not(inner) if formula.is_trivial(inner))
        {
            formula.replace(id, Node::Type(Kinds::NONE));
        }
    }
    Ok((formula, root))
}

/// Measures the applicators on one value as (depth, size), and refuses a loop among them.
fn extent(
    formula: &Formula,
    id: Id,
    level: usize,
    known: &mut HashMap<Id, Option<(usize, usize)>>,
) -> Result<(usize, usize), SchemaError> {
    let too_complex = || SchemaError::TooComplex("its $ref, allOf and anyOf keywords nest or multiply too far".into());
    if !formula[id].is_connective() {
        return Ok((1, 1));
    }
    if let Some(&measured) = known.get(&id) {
        return measured
            .ok_or_else(|| SchemaError::Invalid("a $ref leads back to itself without describing a value".into()));
    }
    if level > MAX_NESTING {
        return Err(too_complex());
    }
    known.insert(id, None);
    let (mut depth, mut size) = (1, 1);
    for &child in formula[id].children() {
        let inner = extent(formula, child, level + 1, known)?;
        (depth, size) = (depth.max(inner.0 + 1), size + inner.1);
    }
    known.insert(id, Some((depth, size)));
    if depth > MAX_NESTING || size > MAX_EXPANSION { Err(too_complex()) } else { Ok((depth, size)) }
}

/// A schema with what is needed to resolve its references.
struct Source<'r> {
    json: &'r Value,
    resolver: Resolver<'r>,
    draft: Draft,
}

impl<'r> Source<'r> {
    fn within(&self, json: &'r Value) -> Result<Self, SchemaError> {
        let resolver = self.resolver.in_subresource(ResourceRef::new(json, self.draft));
        let resolver = resolver.map_err(|error| SchemaError::Invalid(error.to_string()))?;
        Ok(Self { json, resolver, draft: self.draft })
    }

    /// The value of a keyword, if this dialect has that keyword.
    fn get(&self, keyword: &str) -> Option<&'r Value> {
        let since = match keyword {
            "const" | "contains" | "propertyNames" => Draft::Draft6,
            "if" | "then" | "else" => Draft::Draft7,
            "dependentRequired" | "dependentSchemas" | "minContains" | "maxContains" => Draft::Draft201909,
            "unevaluatedItems" | "unevaluatedProperties" => Draft::Draft201909,
            "$recursiveRef" if self.draft != Draft::Draft201909 => return None,
            "prefixItems" | "$dynamicRef" => Draft::Draft202012,
            _ => Draft::Draft4,
        };
        self.json.get(keyword).filter(|_| self.draft >= since)
    }

    fn list(&self, keyword: &str) -> &'r [Value] {
        self.get(keyword).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    fn entries(&self, keyword: &str) -> impl Iterator<Item = (Name, &'r Value)> + use<'r> {
        let members = self.get(keyword).and_then(Value::as_object).into_iter().flatten();
        members.map(|(name, value)| (Name::from(name.as_str()), value))
    }

    fn count(&self, keyword: &str) -> Option<u64> {
        // No value is as long as the cap, and the cap leaves room to count one past it.
        Some(exact(self.get(keyword)?.as_number()?).to_u64().unwrap_or(u64::MAX).min(u64::MAX - 1))
    }

    fn notes(&self, keywords: &[&str]) -> Notes {
        let written =
            keywords.iter().filter_map(|&keyword| Some((keyword.to_owned(), self.json.get(keyword)?.clone())));
        Notes { keywords: written.collect(), target: None }
    }
}

#[derive(Default)]
struct Lowering<'r> {
    formula: Formula,
    /// A dynamic reference means different things in different scopes, so the scope is part of the key.
    known: HashMap<(*const Value, Vec<String>), Id>,
    is_dynamic: bool,
    /// A queue rather than recursion, because a chain of references can be of any length.
    waiting: Vec<(Id, Source<'r>)>,
    /// Each union, and for `oneOf` the node that will say "no two of them".
    unions: Vec<(Id, Option<Id>)>,
    unevaluated: Vec<Unevaluated>,
}

impl<'r> Lowering<'r> {
    fn schedule(&mut self, source: Source<'r>) -> Id {
        let mut scope: Vec<String> = Vec::new();
        if self.is_dynamic {
            let innermost_first: Vec<_> = source.resolver.dynamic_scope().iter().map(|uri| uri.to_string()).collect();
            for uri in innermost_first.into_iter().rev() {
                if !scope.contains(&uri) {
                    scope.push(uri);
                }
            }
        }
        *self.known.entry((source.json, scope)).or_insert_with(|| {
            let id = self.formula.all([]);
            self.waiting.push((id, source));
            id
        })
    }

    fn inner(&mut self, source: &Source<'r>, json: &'r Value) -> Result<Id, SchemaError> {
        Ok(self.schedule(source.within(json)?))
    }

    fn under(&mut self, source: &Source<'r>, keyword: &str) -> Result<Option<Id>, SchemaError> {
        source.get(keyword).map(|json| self.inner(source, json)).transpose()
    }

    fn each(&mut self, source: &Source<'r>, keyword: &str) -> Result<Vec<Id>, SchemaError> {
        source.list(keyword).iter().map(|json| self.inner(source, json)).collect()
    }

    fn schema(&mut self, id: Id, source: &Source<'r>) -> Result<Node, SchemaError> {
        let mut notes = source.notes(&NOTES);
        notes.target = source.json["$ref"].as_str().and_then(|target| target.rsplit('/').next()).map(str::to_owned);
        let mut parts = self.references(source)?;

        // Before 2019-09, a `$ref` hides the keywords beside it.
        if parts.is_empty() || source.draft >= Draft::Draft201909 {
            let mut nodes = scalar_keywords(source);
            self.array_keywords(source, &mut nodes)?;
            self.object_keywords(source, &mut nodes)?;
            self.conditions(source, &mut nodes)?;
            parts.extend(nodes.into_iter().map(|node| self.formula.add(node)));
            parts.extend(self.each(source, "allOf")?);
            self.unions(source, &mut parts)?;
            for (keyword, of) in [("unevaluatedProperties", Kinds::OBJECT), ("unevaluatedItems", Kinds::ARRAY)] {
                if let Some(schema) = self.under(source, keyword)? {
                    let node = self.formula.all([]);
                    self.unevaluated.push(Unevaluated { owner: id, node, of, schema, draft: source.draft });
                    parts.push(node);
                }
            }
        }
        Ok(Node::Schema(Arc::new(notes), parts))
    }

    fn references(&mut self, source: &Source<'r>) -> Result<Vec<Id>, SchemaError> {
        let mut targets = Vec::new();
        for keyword in ["$ref", "$dynamicRef", "$recursiveRef"] {
            let Some(reference) = source.get(keyword).and_then(Value::as_str) else { continue };
            let resolved = match keyword {
                "$ref" => source.resolver.lookup(reference),
                "$dynamicRef" => source.resolver.lookup_dynamic_ref(reference),
                _ => source.resolver.lookup_recursive_ref(),
            };
            let (json, resolver, draft) =
                resolved.map_err(|_| SchemaError::UnresolvedRef(reference.to_owned()))?.into_inner();
            targets.push(self.schedule(Source { json, resolver, draft }));
        }
        Ok(targets)
    }

    fn array_keywords(&mut self, source: &Source<'r>, nodes: &mut Vec<Node>) -> Result<(), SchemaError> {
        let is_old_tuple = source.json["items"].is_array();
        let (slots, rest) = if is_old_tuple { ("items", "additionalItems") } else { ("prefixItems", "items") };
        let slots = self.each(source, slots)?;
        nodes.extend(self.under(source, rest)?.map(|schema| Node::Items(slots.len(), schema)));
        nodes.extend(slots.into_iter().enumerate().map(|(index, schema)| Node::Item(index, schema)));

        if let Some(schema) = self.under(source, "contains")? {
            let mut parts = vec![self.formula.add(Node::Contains(source.count("minContains").unwrap_or(1), schema))];
            if let Some(most) = source.count("maxContains") {
                let too_many = self.formula.add(Node::Contains(most + 1, schema));
                let allowed = [self.formula.of_kinds(Kinds::ANY - Kinds::ARRAY), self.formula.not(too_many)];
                parts.push(self.formula.any(allowed));
            }
            let notes = source.notes(&["contains", "minContains", "maxContains"]);
            nodes.push(Node::Keyword(Constraint::Contains, Arc::new(notes), self.formula.all(parts)));
        }
        Ok(())
    }

    fn object_keywords(&mut self, source: &Source<'r>, nodes: &mut Vec<Node>) -> Result<(), SchemaError> {
        let mut others = Keys::default();
        for (name, json) in source.entries("properties") {
            others.except_names.insert(name.clone());
            nodes.push(Node::Property(name, self.inner(source, json)?));
        }
        for (pattern, json) in source.entries("patternProperties") {
            others.except_patterns.insert(pattern.clone());
            let keys = Keys { matching: Some(pattern), ..Keys::default() };
            nodes.push(Node::Members(Arc::new(keys), self.inner(source, json)?));
        }
        nodes.extend(self.under(source, "additionalProperties")?.map(|schema| Node::Members(Arc::new(others), schema)));
        nodes.extend(required(source.list("required")));
        if let Some(schema) = self.under(source, "propertyNames")? {
            let names = self.formula.add(Node::PropertyNames(schema));
            nodes.push(Node::Keyword(Constraint::Keys, Arc::new(source.notes(&["propertyNames"])), names));
        }
        Ok(())
    }

    fn conditions(&mut self, source: &Source<'r>, nodes: &mut Vec<Node>) -> Result<(), SchemaError> {
        if let Some(schema) = self.under(source, "not")? {
            nodes.push(Node::Keyword(
                Constraint::Condition,
                Arc::new(source.notes(&["not"])),
                self.formula.not(schema),
            ));
        }
        if let Some(condition) = self.under(source, "if")? {
            let (then, otherwise) = (self.under(source, "then")?, self.under(source, "else")?);
            let choice = self.choice(condition, then, otherwise);
            nodes.push(Node::Keyword(Constraint::Condition, Arc::new(source.notes(&["if", "then", "else"])), choice));
        }
        // Validators honour `dependencies` in every dialect, so a server that writes it means it.
        for keyword in ["dependencies", "dependentRequired", "dependentSchemas"] {
            for (name, json) in source.entries(keyword) {
                let then = match json.as_array() {
                    Some(names) => {
                        let names: Vec<_> = required(names).map(|node| self.formula.add(node)).collect();
                        self.formula.all(names)
                    }
                    None => self.inner(source, json)?,
                };
                let notes = Notes { keywords: Map::from_iter([(name.to_string(), json.clone())]), target: None };
                let present = [self.formula.of_kinds(Kinds::OBJECT), self.formula.add(Node::Required(name))];
                let present = self.formula.all(present);
                nodes.push(Node::Keyword(
                    Constraint::Dependency,
                    Arc::new(notes),
                    self.choice(present, Some(then), None),
                ));
            }
        }
        Ok(())
    }

    fn choice(&mut self, condition: Id, then: Option<Id>, otherwise: Option<Id>) -> Id {
        let unmet = self.formula.not(condition);
        let cases = [(unmet, otherwise), (condition, then)]
            .map(|(case, demand)| self.formula.all(std::iter::once(case).chain(demand).collect::<Vec<_>>()));
        self.formula.any(cases)
    }

    fn unions(&mut self, source: &Source<'r>, parts: &mut Vec<Id>) -> Result<(), SchemaError> {
        for keyword in ["anyOf", "oneOf"] {
            let branches = self.each(source, keyword)?;
            if !branches.is_empty() {
                let union = self.formula.add(Node::Union { branches, mixes: false });
                let exclusion = (keyword == "oneOf").then(|| self.formula.all([]));
                self.unions.push((union, exclusion));
                parts.extend(std::iter::once(union).chain(exclusion));
            }
        }
        Ok(())
    }
}

fn required(names: &[Value]) -> impl Iterator<Item = Node> {
    names.iter().filter_map(Value::as_str).map(|name| Node::Required(name.into()))
}

/// The keywords that hold no schema.
fn scalar_keywords(source: &Source<'_>) -> Vec<Node> {
    let mut nodes = Vec::new();
    if source.json == false {
        nodes.push(Node::Type(Kinds::NONE));
    }
    if let Some(types) = source.get("type") {
        let names = types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice);
        nodes.push(Node::Type(names.iter().filter_map(Value::as_str).map(Kinds::named).collect()));
    }
    nodes.extend(source.get("const").map(|value| Node::one_of([value.clone()])));
    nodes.extend(source.get("enum").map(|_| Node::one_of(source.list("enum").iter().cloned())));

    let number = |keyword| source.get(keyword).and_then(Value::as_number).map(exact);
    for (inclusive, exclusive, upper) in [("minimum", "exclusiveMinimum", false), ("maximum", "exclusiveMaximum", true)]
    {
        // In draft 4 the exclusive keyword is a flag on the inclusive one.
        let flagged = source.json[exclusive] == true;
        nodes.extend(number(inclusive).map(|limit| Node::Bound(Bound { limit, upper, exclusive: flagged })));
        nodes.extend(number(exclusive).map(|limit| Node::Bound(Bound { limit, upper, exclusive: true })));
    }
    nodes.extend(number("multipleOf").map(Node::MultipleOf));
    nodes.extend(source.json["pattern"].as_str().map(|pattern| Node::Pattern(pattern.into())));

    for (least, most, measure) in [
        ("minLength", "maxLength", Measure::Characters),
        ("minItems", "maxItems", Measure::Items),
        ("minProperties", "maxProperties", Measure::Properties),
    ] {
        nodes.extend(source.count(least).filter(|&count| count > 0).map(|count| Node::AtLeast(measure, count)));
        nodes.extend(source.count(most).map(|count| Node::AtMost(measure, count)));
    }
    if source.json["uniqueItems"] == true {
        nodes.push(Node::Unique);
    }
    nodes
}

//! An accessibility tree as lines: the text, its structure, and whatever can be used.

use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value;

use crate::limits::{INDENTS, LINE_BYTES, NAME_BYTES};
use crate::refs::Refs;
use crate::text::{items, line, plain};

const CONTROLS: &str = "button checkbox combobox link listbox menuitem menuitemcheckbox menuitemradio option \
    radio searchbox slider spinbutton switch tab textbox treeitem DisclosureTriangle ColorWell Date DateTime InputTime";
/// Their children only repeat their value.
const FIELDS: &str = "searchbox slider spinbutton textbox ColorWell Date DateTime InputTime";
const STRUCTURE: &str = "alert alertdialog banner complementary contentinfo dialog form grid heading list main menu \
    meter navigation progressbar radiogroup search status table tablist tabpanel tree Canvas Iframe Video";
const IF_NAMED: &str = "figure group image img region";
const INLINE: &str = "code deletion emphasis insertion mark strong subscript superscript time";
const CELLS: &str = "cell columnheader gridcell rowheader LayoutTableCell";
const FLAGS: &str = "checked pressed selected expanded disabled readonly required invalid focused";

pub struct Line {
    pub depth: usize,
    pub text: String,
    /// The node of an `iframe`, whose lines belong after this one.
    pub frame: Option<u64>,
    /// Running text of the same block is joined.
    block: Option<usize>,
}

impl Line {
    pub fn indented(&self) -> String {
        format!("{}{}", " ".repeat(self.depth.min(INDENTS)), self.text)
    }

    fn extend(&mut self, text: &str) {
        if self.text.len() <= LINE_BYTES {
            self.text += &text[..text.floor_char_boundary(LINE_BYTES + 4)];
        }
    }
}

#[derive(Clone, Default)]
struct Place {
    depth: usize,
    block: usize,
    /// The name of the control or heading above, whose text need not come twice.
    said: Rc<str>,
    is_in_select: bool,
}

pub fn lines(nodes: &[Value], depth: usize, refs: &mut Refs) -> Vec<Line> {
    // Each is taken out when it is met, so a cycle ends.
    let mut unmet: HashMap<_, _> = nodes.iter().map(|node| (node["nodeId"].as_str(), node)).collect();
    let mut stack =
        Vec::from_iter(nodes.first().map(|root| (&root["nodeId"], Place { depth, ..Place::default() })));
    let mut lines: Vec<Line> = Vec::new();
    while let Some((id, mut place)) = stack.pop() {
        let Some(node) = unmet.remove(&id.as_str()) else { continue };
        let role = node["role"]["value"].as_str().filter(|_| node["ignored"] != true).unwrap_or_default();
        let name = node["name"]["value"].as_str().unwrap_or_default();
        let is = |roles: &str| roles.split(' ').any(|known| known == role);
        let is_focusable = *property(node, "focusable") == true && !is("RootWebArea dialog Iframe");
        let running = lines.last_mut().filter(|last| last.block == Some(place.block));
        match role {
            "ListMarker" | "InlineTextBox" => continue,
            "StaticText" | "LineBreak" | "option" | "menuitem"
                if place.is_in_select || is("StaticText LineBreak") =>
            {
                match running {
                    Some(last) if place.is_in_select => {
                        [" | ", name].into_iter().for_each(|it| last.extend(it))
                    }
                    Some(last) => last.extend(name),
                    None if name.len() <= NAME_BYTES
                        && place.said.contains(name.trim())
                        && !place.is_in_select => {}
                    None => {
                        let mut first = Line {
                            depth: place.depth,
                            text: String::new(),
                            frame: None,
                            block: Some(place.block),
                        };
                        first.extend(name);
                        lines.push(first);
                    }
                }
                continue;
            }
            "MenuListPopup" => (place.is_in_select, place.block) = (true, unmet.len() + 1),
            _ if place.is_in_select || is(INLINE) => {}
            _ if is(CELLS) && !is_focusable => running.into_iter().for_each(|last| last.extend(" | ")),
            _ => {
                place.block = unmet.len() + 1;
                let is_control = is(CONTROLS) || is_focusable;
                if is_control || is(STRUCTURE) || (is(IF_NAMED) && !name.is_empty()) {
                    let element = node["backendDOMNodeId"].as_u64();
                    let mark = element.filter(|_| is_control).map(|it| format!("[{}] ", refs.name(it)));
                    let text = mark.unwrap_or_default() + &describe(node, role, name);
                    lines.push(Line {
                        depth: place.depth,
                        text,
                        frame: element.filter(|_| is("Iframe")),
                        block: None,
                    });
                    (place.depth, place.said) = (place.depth + 1, line(name, NAME_BYTES).into());
                    if is(FIELDS) || property(node, "editable").is_string() {
                        continue;
                    }
                }
            }
        }
        stack.extend(items(&node["childIds"]).iter().rev().map(|child| (child, place.clone())));
    }
    // In quotes, so that it cannot pass for a control.
    for text in lines.iter_mut().filter(|it| it.block.is_some()) {
        text.text = format!("\"{}\"", line(&text.text, LINE_BYTES));
    }
    lines.retain(|it| it.text != "\"\"");
    lines
}

fn describe(node: &Value, role: &str, name: &str) -> String {
    let mut words = vec![line(role, NAME_BYTES).to_lowercase()];
    if role == "heading" {
        words.push(plain(property(node, "level"), NAME_BYTES));
    }
    if !name.trim().is_empty() {
        words.push(format!("\"{}\"", line(name, NAME_BYTES)));
    }
    let value = plain(&node["value"]["value"], NAME_BYTES);
    if !value.is_empty() {
        words.push(format!("value=\"{value}\""));
    }
    for flag in FLAGS.split(' ') {
        match (flag, plain(property(node, flag), NAME_BYTES).as_str()) {
            ("checked", "false") => words.push("unchecked".into()),
            ("expanded", "false") => words.push("collapsed".into()),
            (_, "true") => words.push(flag.into()),
            (_, "mixed") => words.push("mixed".into()),
            _ => {}
        }
    }
    words.join(" ")
}

fn property<'a>(node: &'a Value, name: &str) -> &'a Value {
    let found = items(&node["properties"]).iter().find(|it| it["name"] == name);
    found.map_or(&Value::Null, |it| &it["value"]["value"])
}

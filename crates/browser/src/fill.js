// Readies a field for typing, with its value selected. One that takes no typing is set here.
function (text) {
  if (!this.isConnected) return { refusal: "is no longer on the page. Read the page again" };
  const field = this.localName === "label" ? (this.control ?? this) : this;
  if (field.matches(":disabled") || field.readOnly) return { refusal: "is disabled or read-only" };
  const announce = () => {
    for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
    return { done: true };
  };
  field.scrollIntoView({ block: "nearest", behavior: "instant" });
  field.focus();

  if (field.localName === "select") {
    const options = [...field.options].filter((it) => !it.matches(":disabled"));
    const option = options.find((it) => it.label.trim() === text.trim()) ?? options.find((it) => it.value === text);
    if (!option) return { refusal: `has no such option. It has: ${options.map((it) => it.label).join(" | ")}` };
    field.selectedIndex = option.index;
    return announce();
  }

  const type = field.localName === "input" ? field.type : null;
  const examples = {
    color: "#ff8800", date: "2030-12-31", "datetime-local": "2030-12-31T23:59",
    month: "2030-12", range: "50", time: "23:59", week: "2030-W52",
  };
  if (examples[type]) {
    // React ignores a value that went through the setter which it puts on the element.
    const set = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set;
    const before = field.value;
    set.call(field, text);
    if (field.value.toLowerCase() === text.toLowerCase()) return announce();
    set.call(field, before);
    return { refusal: `does not take that value. Write one like ${examples[type]}, within its limits` };
  }

  if (field.localName === "textarea" || ["email", "number", "password", "search", "tel", "text", "url"].includes(type))
    field.select();
  else if (field.isContentEditable) getSelection().selectAllChildren(field);
  else return { refusal: "takes no text. Choose a field, or click it" };
  const focused = field.getRootNode().activeElement;
  if (focused === field || (field.isContentEditable && focused?.isContentEditable)) return {};
  return { refusal: "cannot be focused. It may be hidden, or behind a dialog" };
}

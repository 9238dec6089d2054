// Readies an element for a click. It returns where that lands, or why it would not.
function () {
  if (!this.isConnected) return { refusal: "is no longer on the page. Read the page again" };
  if (this.matches(":disabled")) return { refusal: "is disabled" };
  if (this.localName === "option" || this.localName === "select")
    return { refusal: "belongs to a select. To choose an option, type its text into the select" };
  const hit = (element) => {
    const box = [...element.getClientRects()].find((it) => it.width && it.height);
    if (!box) return null;
    const view = element.ownerDocument.defaultView;
    const x = (Math.max(box.left, 0) + Math.min(box.right, view.innerWidth)) / 2;
    const y = (Math.max(box.top, 0) + Math.min(box.bottom, view.innerHeight)) / 2;
    const top = element.getRootNode().elementFromPoint(x, y);
    const lands = top && (element.contains(top) || top.closest("label")?.control === this);
    return { x, y, top, lands };
  };
  // A styled checkbox is often hidden, and its label takes the click.
  let cover;
  for (const element of [this, ...(this.labels ?? [])]) {
    for (const block of ["nearest", "center"]) {
      element.scrollIntoView({ block, inline: block, behavior: "instant" });
      const found = hit(element);
      if (found?.lands) {
        // From the element's corner, since a frame cannot know where it lies in the tab.
        const box = this.getBoundingClientRect();
        const { x, y } = found;
        return { x, y, right: x - box.left, down: y - box.top, framed: window !== window.top };
      }
      cover ??= found?.top;
    }
  }
  if (!cover) return { refusal: "is not visible. Open whatever holds it, or choose another" };
  return { refusal: `is covered by ${cover.cloneNode().outerHTML.slice(0, 150)}. Close that first, or click it` };
}

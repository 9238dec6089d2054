import { expect, type Locator, type Page } from "@playwright/test";

/** The page as it looks now, as a file to attach. */
export async function picture(page: Page) {
  const buffer = await page.screenshot({ clip: { x: 0, y: 0, width: 800, height: 400 } });
  return { name: "page.png", mimeType: "image/png", buffer };
}

export function paste(field: Locator, { buffer }: { buffer: Buffer }) {
  return field.evaluate((field, base64) => {
    const clipboardData = new DataTransfer();
    const bytes = Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
    clipboardData.items.add(new File([bytes], "image.png", { type: "image/png" }));
    field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
  }, buffer.toString("base64"));
}

export async function expectPainted(within: Locator, name = "Image 1") {
  const image = within.getByRole("img", { name });
  const opacity = (canvas: HTMLCanvasElement) => canvas.getContext("2d")?.getImageData(0, 0, 1, 1).data[3];
  await expect.poll(() => image.evaluate(opacity)).toBe(255);
}

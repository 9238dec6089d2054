// An image needs the token, and the content security policy allows no `blob:` address, so it is painted on a canvas.

import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { api } from "../api/client";
import { useUnchanging } from "../api/reads";
import type { Schemas } from "../api/types";
import { Dialog } from "./Dialog";
import { Loaded } from "./Loaded";

/** A preview's longer side. A canvas of an image's own size can take 256 MB. */
const PREVIEW_PIXELS = 640;

interface Props {
  of?: (Schemas["ImageId"] | Schemas["Screenshot"])[];
  /** Drawn with each. */
  control?(id: string, name: string): ComponentChildren;
}

export function Images({ of = [], control }: Props): JSX.Element | null {
  if (!of.length) return null;
  return (
    <ul class="images">
      {of.map((item, place) => {
        const { image, caption } = typeof item === "string" ? { image: item, caption: "" } : item;
        const name = caption || `Image ${place + 1}`;
        return (
          <li key={image + caption}>
            <Preview id={image} name={name} />
            {caption && <p class="quiet">{caption}</p>}
            {control?.(image, name)}
          </li>
        );
      })}
    </ul>
  );
}

function Preview({ id, name }: { id: string; name: string }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const file = useUnchanging(["image", id], () =>
    api.GET("/v1/images/{id}", { params: { path: { id } }, parseAs: "blob" }),
  );
  return (
    <Loaded read={file}>
      {(file) => (
        <>
          <button type="button" class="preview" title="Enlarge" onClick={() => setOpen(true)}>
            <Painted file={file} name={name} within={PREVIEW_PIXELS} />
          </button>
          {isOpen && (
            <Dialog title={name} onClose={() => setOpen(false)}>
              <Painted file={file} name={name} within={Infinity} />
            </Dialog>
          )}
        </>
      )}
    </Loaded>
  );
}

function Painted({ file, name, within }: { file: Blob; name: string; within: number }): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [isBroken, setBroken] = useState(false);
  useEffect(() => {
    if (canvas.current) paint(canvas.current, file, within).catch(() => setBroken(true));
  }, [file, within]);
  if (isBroken) return <span class="quiet">{name} cannot be decoded.</span>;
  return <canvas ref={canvas} role="img" aria-label={name} />;
}

async function paint(canvas: HTMLCanvasElement, file: Blob, within: number): Promise<void> {
  const bitmap = await createImageBitmap(file);
  const scale = Math.min(1, within / Math.max(bitmap.width, bitmap.height));
  canvas.width = Math.ceil(bitmap.width * scale);
  canvas.height = Math.ceil(bitmap.height * scale);
  const context = canvas.getContext("2d");
  if (context) context.imageSmoothingQuality = "high";
  context?.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();
}

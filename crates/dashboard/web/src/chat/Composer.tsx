import { useMutation } from "@tanstack/preact-query";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { api, isFinal, randomText } from "../api/client";
import type { Session } from "../api/types";
import { Attach, useAttachments } from "../ui/Attach";
import { enter, useDraft } from "../ui/drafts";
import { Refused } from "../ui/refusals";

/** The next message can be written while a turn is live, and sent once it has ended. */
export function Composer({
  session: { id, status },
  onSent,
}: {
  session: Session;
  onSent(): void;
}): JSX.Element {
  const field = useRef<HTMLTextAreaElement>(null);
  const key = useRef<string>();
  const attached = useAttachments();
  const isBusy = status === "busy";
  useDraft(field, "Message");
  const { mutate, reset, isPending, error } = useMutation({
    async mutationFn(text: string) {
      key.current ??= randomText();
      const params = { path: { id }, header: { "Idempotency-Key": key.current } };
      const images = await attached.settled();
      await api.POST("/v1/sessions/{id}/turns", { params, body: { text, images } });
      attached.remove(images);
    },
    onSuccess(_, text) {
      // What was typed in the meantime stays.
      if (field.current?.value.startsWith(text)) enter(field.current, field.current.value.slice(text.length));
      onSent();
    },
    onSettled(_, error) {
      if (!error || isFinal(error)) key.current = undefined;
    },
  });
  useEffect(() => {
    // On a phone, the keyboard would cover the conversation.
    if (!matchMedia("(pointer: coarse)").matches) field.current?.focus({ preventScroll: true });
  }, []);

  function send(): void {
    const text = field.current?.value ?? "";
    if (text.trim() && !isBusy && !isPending) mutate(text);
  }

  return (
    <div class="composer row">
      <textarea
        ref={field}
        class="growing grow"
        rows={1}
        aria-label="Message"
        placeholder="Message"
        onPaste={attached.paste}
        onInput={() => {
          key.current = undefined;
        }}
        onKeyDown={(event) => {
          // An input method ends a word with Enter.
          if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
          event.preventDefault();
          send();
        }}
      />
      <button type="button" class="primary" disabled={isBusy} aria-busy={isPending} onClick={send}>
        Send
      </button>
      <Refused error={error} forget={reset} />
      <div class="row">
        <Attach to={attached} />
        <p class="quiet wide-only">
          <kbd>Enter</kbd> sends, and <kbd>Shift Enter</kbd> starts a new line.
        </p>
      </div>
    </div>
  );
}

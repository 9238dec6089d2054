import { useMutation } from "@tanstack/preact-query";
import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { api } from "../api/client";
import type { Approval, Schemas } from "../api/types";
import { Field } from "../ui/Form";
import { useKeys } from "../ui/keys";
import { Notice } from "../ui/Notice";

type Choice = Schemas["Choice"];

const CHOICES = {
  approve: { label: "Approve", key: "a", tone: "primary", route: "/v1/approvals/{id}/approve" },
  request_changes: {
    label: "Ask for changes",
    key: "c",
    tone: "",
    route: "/v1/approvals/{id}/request-changes",
  },
  reject: { label: "Reject", key: "r", tone: "danger", route: "/v1/approvals/{id}/reject" },
} as const satisfies Record<Choice, unknown>;

interface Props {
  approval: Approval;
  /** Among other things on a page, perhaps other decisions, it takes no keys and leaves the page where it is. */
  isInline?: boolean;
}

/** JSON if it parses, and else text. To the server a null is no answer. */
function payloadOf(text: string): unknown {
  try {
    return JSON.parse(text) ?? text;
  } catch {
    return text;
  }
}

/** A key only moves to its button, so that no stray keystroke decides anything. */
export function Decision({ approval: { id, choices, action }, isInline }: Props): JSX.Element {
  const form = useRef<HTMLFormElement>(null);
  const comment = useRef<HTMLTextAreaElement>(null);
  const answer = useRef<HTMLTextAreaElement>(null);
  const asksForInput = "gate_type" in action && action.gate_type === "input" && choices.includes("approve");
  const { mutate, isPending, error } = useMutation({
    mutationFn: (choice: Choice) =>
      api.POST(CHOICES[choice].route, {
        params: { path: { id } },
        body: {
          comment: comment.current?.value ?? "",
          ...(choice === "approve" && answer.current && { payload: payloadOf(answer.current.value) }),
        },
      }),
    onSuccess: () => isInline || scrollTo(0, 0),
  });
  const focus = (choice: Choice) => () =>
    form.current?.querySelector<HTMLElement>(`[name=${choice}]`)?.focus();
  useKeys(isInline ? {} : { a: focus("approve"), r: focus("reject"), c: () => comment.current?.focus() });

  function decide(choice: Choice): void {
    if (comment.current) comment.current.required = choice === "request_changes";
    if (answer.current) answer.current.required = choice === "approve";
    if (choices.includes(choice) && form.current?.reportValidity() && !isPending) mutate(choice);
  }

  if (!choices.length) return <Notice tone="plain">Somebody else has to decide this.</Notice>;
  return (
    <form ref={form} class={isInline ? "stack tight" : "decision panel stack tight"} aria-label="Decision">
      {error && <Notice tone="bad">{error.message}</Notice>}
      {asksForInput && (
        <Field label="Answer" hint="Text, or JSON. It goes to the run with your approval.">
          <textarea ref={answer} rows={2} />
        </Field>
      )}
      <textarea
        ref={comment}
        rows={1}
        aria-label="Comment"
        placeholder="Comment"
        onKeyDown={({ key, ctrlKey, metaKey, currentTarget }) => {
          if (key === "Escape") currentTarget.blur();
          if (key === "Enter" && (ctrlKey || metaKey)) decide("request_changes");
        }}
      />
      <div class="row">
        {Object.entries(CHOICES).map(
          ([name, { label, key, tone }]) =>
            choices.includes(name as Choice) && (
              <button
                key={name}
                type="button"
                name={name}
                class={tone}
                aria-keyshortcuts={isInline ? undefined : key}
                aria-busy={isPending}
                onClick={() => decide(name as Choice)}
              >
                {label}
              </button>
            ),
        )}
        <span class="quiet wide-only" hidden={isInline}>
          <kbd>a</kbd> or <kbd>r</kbd>, then <kbd>Enter</kbd>
          {choices.includes("request_changes") && (
            <>
              ; <kbd>c</kbd>, then <kbd>Ctrl Enter</kbd>
            </>
          )}
        </span>
      </div>
      {!choices.includes("approve") && (
        <p class="quiet">You asked for this work, so another must approve it.</p>
      )}
    </form>
  );
}

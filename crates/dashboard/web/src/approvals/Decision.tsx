import { useMutation } from "@tanstack/preact-query";
import type { ComponentChildren, JSX } from "preact";
import { useRef } from "preact/hooks";
import { api } from "../api/client";
import type { Approval, Schemas } from "../api/types";
import { MayComment } from "../ui/Diff";
import { type Draft, DraftScope, sending, useDraft, useDrafts } from "../ui/drafts";
import { Field, Options, Tick } from "../ui/Form";
import { useKeys } from "../ui/keys";
import { Notice } from "../ui/Notice";
import { Refused } from "../ui/refusals";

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

/** Around a proposal and its decision, so that comments on the one go with the other. */
export function Reviewing({
  approval,
  children,
}: {
  approval: Approval;
  children: ComponentChildren;
}): JSX.Element {
  const mayComment = approval.status === "pending" && approval.choices.includes("request_changes");
  return (
    <DraftScope.Provider value={approval.id}>
      <MayComment.Provider value={mayComment}>{children}</MayComment.Provider>
    </DraftScope.Provider>
  );
}

/** As JSON. One that is typed as JSON goes as it is, since a browser would round its long numbers. */
function answerIn(form: HTMLFormElement): string {
  const values = new FormData(form);
  const text = String(values.get("answer")).trim();
  if (!text) throw new Error("The answer is empty.");
  if (!values.has("is_json")) return JSON.stringify(text);
  try {
    JSON.parse(text);
  } catch {
    throw new Error("The answer is not JSON.");
  }
  return text;
}

function Answer({ options = [] }: { options?: string[] }): JSX.Element {
  const hint = "It goes to the run with your approval.";
  if (options.length) {
    return (
      <Field label="Answer" hint={hint}>
        <select name="answer">
          <option value="">Choose one</option>
          <Options of={options} />
        </select>
      </Field>
    );
  }
  return (
    <>
      <Field label="Answer" hint={hint}>
        <textarea name="answer" rows={2} />
      </Field>
      <Tick name="is_json">It is JSON, and not text</Tick>
    </>
  );
}

/** A key only moves to its button, so that no stray keystroke decides anything. */
export function Decision({ approval: { id, choices, action }, isInline }: Props): JSX.Element {
  const form = useRef<HTMLFormElement>(null);
  const comment = useRef<HTMLTextAreaElement>(null);

  const asksForInput = "gate_type" in action && action.gate_type === "input" && choices.includes("approve");
  const drafts = useDrafts();
  useDraft(comment, "Comment");
  const onLines = (): Draft[] => drafts().filter(({ name, text }) => name.includes("\n") && text.trim());

  async function send(choice: Choice): Promise<unknown> {
    const remarks = [
      comment.current?.value.trim(),
      ...onLines().map(({ name, text }) => `${name}\n\n${text}`),
    ];
    const said = JSON.stringify(remarks.filter(Boolean).join("\n\n"));
    const payload =
      asksForInput && choice === "approve" && form.current ? `, "payload": ${answerIn(form.current)}` : "";
    const request = {
      params: { path: { id } },
      body: { comment: "" },
      bodySerializer: () => `{"comment": ${said}${payload}}`,
    };
    return sending(
      drafts().map(({ key }) => key),
      () => api.POST(CHOICES[choice].route, request),
    );
  }

  const { mutate, reset, isPending, error } = useMutation({
    mutationFn: send,
    onSuccess: () => isInline || scrollTo(0, 0),
  });
  const focus = (choice: Choice) => () =>
    form.current?.querySelector<HTMLElement>(`[name=${choice}]`)?.focus();
  useKeys(isInline ? {} : { a: focus("approve"), r: focus("reject"), c: () => comment.current?.focus() });

  function decide(choice: Choice): void {
    if (comment.current) comment.current.required = choice === "request_changes" && !onLines().length;
    if (choices.includes(choice) && form.current?.reportValidity() && !isPending) mutate(choice);
  }

  if (!choices.length) return <Notice tone="plain">Somebody else has to decide this.</Notice>;
  return (
    <form
      ref={form}
      class={isInline ? "stack tight" : "decision panel stack tight"}
      aria-label="Decision"
      onInput={() => error && reset()}
    >
      <Refused error={error} forget={reset} />
      {asksForInput && <Answer options={action.options} />}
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

import type { JSX } from "preact";
import { api } from "../api/client";
import { Attach, useAttachments } from "../ui/Attach";
import { DraftScope } from "../ui/drafts";
import { Field, Form, type Submission } from "../ui/Form";

interface Props {
  /** The task's id. */
  on: string;
  label: string;
  hint?: string;
  submit: string;
  done?: string;
}

export function CommentForm({ on: id, label, hint, submit, done }: Props): JSX.Element {
  const attached = useAttachments();
  async function send({ body = "" }: Record<string, string>, { header, form }: Submission): Promise<void> {
    const images = await attached.settled();
    await api.POST("/v1/tasks/{id}/comments", { params: { path: { id }, header }, body: { body, images } });
    form.reset();
    attached.remove(images);
  }
  return (
    <DraftScope.Provider value={id}>
      <Form submit={submit} done={done} send={send}>
        <div class="stack tight">
          <Field label={label} hint={hint}>
            <textarea name="body" class="growing roomy" rows={3} required onPaste={attached.paste} />
          </Field>
          <Attach to={attached} />
        </div>
      </Form>
    </DraftScope.Provider>
  );
}

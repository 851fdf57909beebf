import { type ReactNode, useEffect, useId, useRef, useState } from "react";
import { Form, type Typed, useWrite } from "./Form";

interface ButtonProps {
  label: string;
  /** What it acts on, for those who hear a column of like buttons. */
  subject?: string;
  look?: string;
}

const named = ({ label, subject }: ButtonProps) => subject && `${label} ${subject}`;

/** Acts at once: for what is harmless or easily undone. */
export function ActionButton({ action, ...button }: ButtonProps & { action: () => Promise<unknown> }) {
  const write = useWrite(action);
  return (
    <>
      <button
        type="button"
        className={`button ${button.look ?? ""}`}
        aria-label={named(button)}
        aria-disabled={write.isPending}
        onClick={() => write.isPending || write.mutate(undefined)}
      >
        {button.label}
      </button>
      {write.error && (
        <Dialog title="That did not work" onClose={write.reset}>
          {(close) => (
            <>
              <p>{write.error.message}</p>
              <p>
                <button type="button" className="button" onClick={close}>
                  Close
                </button>
              </p>
            </>
          )}
        </Dialog>
      )}
    </>
  );
}

interface ConfirmProps extends ButtonProps {
  question: string;
  action: (typed: Typed) => Promise<unknown>;
  /** The consequences, and any fields. */
  children: ReactNode;
}

/** Asks first. */
export function ConfirmButton({ question, action, children, ...button }: ConfirmProps) {
  const [asking, setAsking] = useState(false);
  const [sent, setSent] = useState(false);
  function send(typed: Typed) {
    setSent(true);
    return action(typed).finally(() => setSent(false));
  }
  return (
    <>
      <button
        type="button"
        className={`button ${button.look ?? ""}`}
        aria-label={named(button)}
        onClick={() => setAsking(true)}
      >
        {button.label}
      </button>
      {asking && (
        <Dialog title={question} onClose={() => setAsking(false)}>
          {(close) => (
            <Form
              submit={button.label}
              action={(typed) => send(typed).then(close)}
              beside={<CancelButton sent={sent} onClick={close} />}
            >
              {children}
            </Form>
          )}
        </Dialog>
      )}
    </>
  );
}

/** A request that has left cannot be called back, so Cancel is not offered while its answer is awaited. */
export function CancelButton({ sent, onClick }: { sent: boolean; onClick: () => void }) {
  return (
    <>
      <button type="button" className="button" disabled={sent} onClick={onClick}>
        Cancel
      </button>
      {sent && <span className="note">It is on its way, and can no longer be cancelled.</span>}
    </>
  );
}

interface DialogProps {
  title: string;
  onClose: () => void;
  children: (close: () => void) => ReactNode;
}

function Dialog({ title, onClose, children }: DialogProps) {
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <div className="stack">
        <h2 id={id}>{title}</h2>
        {children(() => dialog.current?.close())}
      </div>
    </dialog>
  );
}

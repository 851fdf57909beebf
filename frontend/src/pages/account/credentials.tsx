import { Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import { answer, api } from "../../api/client";
import { useSession } from "../../api/session";
import { Field, Form } from "../../components/Form";
import { SignOnButton } from "./signOn";

export function EmailField({ email }: { email?: string }) {
  return (
    <Field
      label="E-mail address"
      name="email"
      type="email"
      autoComplete="username"
      defaultValue={email}
      readOnly={Boolean(email)}
    />
  );
}

export function PasswordField({ label = "Password" }: { label?: string }) {
  return <Field label={label} name="password" type="password" autoComplete="current-password" />;
}

export function NewPasswordField({ label = "New password" }: { label?: string }) {
  return (
    <Field
      label={label}
      name="new_password"
      type="password"
      autoComplete="new-password"
      minLength={12}
      hint="At least 12 characters."
    />
  );
}

/** Over plain HTTP the browser drops the cookie, and signing in would seem to do nothing. */
function InsecureNotice() {
  return (
    !isSecureContext && (
      <p className="notice small caution">
        Signing in needs HTTPS, or an address on this machine such as localhost. Ask the operator for the secure
        address.
      </p>
    )
  );
}

/** The ways in that this instance offers. Its children are the one by password. */
export function WaysIn({ children }: { children: ReactNode }) {
  const { passwords, sign_on } = useSession().data ?? {};
  return (
    <>
      <InsecureNotice />
      <SignOnButton />
      {passwords && sign_on && <p className="note">Or use a password.</p>}
      {passwords && children}
    </>
  );
}

export function SignInForm({ email }: { email?: string }) {
  return (
    <Form
      submit="Sign in"
      action={(typed) =>
        answer(api.POST("/api/v1/session", { body: { email: typed("email"), password: typed("password") } }))
      }
      beside={
        <Link className="small" to="/reset-password">
          Forgot your password?
        </Link>
      }
    >
      <EmailField email={email} />
      <PasswordField />
    </Form>
  );
}

interface SignUpProps {
  invitation?: { token: string; email: string };
  /** Runs before the page learns of the new session. */
  onSignedUp?: () => Promise<void>;
}

export function SignUpForm({ invitation, onSignedUp }: SignUpProps) {
  return (
    <Form
      submit="Create account"
      action={(typed) => {
        const body = {
          email: typed("email"),
          name: typed("name"),
          password: typed("new_password"),
          invitation: invitation?.token,
        };
        return answer(api.POST("/api/v1/accounts", { body })).then(onSignedUp);
      }}
    >
      <Field label="Your name" name="name" autoComplete="name" maxLength={100} />
      <EmailField email={invitation?.email} />
      <NewPasswordField label="Password" />
    </Form>
  );
}

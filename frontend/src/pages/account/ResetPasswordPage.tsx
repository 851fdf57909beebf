import { Link, useLocation } from "@tanstack/react-router";
import { useState } from "react";
import { answer, api } from "../../api/client";
import { useSession } from "../../api/session";
import { Command } from "../../components/Command";
import { Form } from "../../components/Form";
import { Loaded } from "../../components/Loaded";
import { PageHeader } from "../../components/PageHeader";
import { EmailField, NewPasswordField } from "./credentials";
import "./account.css";

export default function ResetPasswordPage() {
  const token = useLocation({ select: ({ hash }) => hash });
  const session = useSession();
  return (
    <div className="page doorway">
      {session.data?.passwords === false ? (
        <PageHeader title="This site takes no passwords">
          <Link to="/sign-in">Sign in</Link> with {session.data.sign_on} instead.
        </PageHeader>
      ) : token ? (
        <NewPassword key={token} token={token} />
      ) : (
        <Loaded query={session} what="the form">
          {({ sends_mail }) => (sends_mail ? <LinkByMail /> : <LinkFromOperator />)}
        </Loaded>
      )}
    </div>
  );
}

function LinkByMail() {
  return (
    <>
      <PageHeader title="Reset your password">We mail you a link that works once, for an hour.</PageHeader>
      <Form
        submit="Send the link"
        action={(typed) => answer(api.POST("/api/v1/password-resets", { body: { email: typed("email") } }))}
        done={() => "If that address has an account, the link is on its way."}
        keep
      >
        <EmailField />
      </Form>
    </>
  );
}

function LinkFromOperator() {
  return (
    <>
      <PageHeader title="Reset your password">
        This site sends no mail, so ask its operator for a reset link. This command prints one.
      </PageHeader>
      <Command label="the operator's command">trustbench operator reset-link YOUR_ADDRESS</Command>
    </>
  );
}

function NewPassword({ token }: { token: string }) {
  const [changed, setChanged] = useState(false);
  if (changed)
    return (
      <PageHeader title="Password changed">
        You are signed in, and can go on to <Link to="/teams">your teams</Link>.
      </PageHeader>
    );
  return (
    <>
      <PageHeader title="Choose a new password">
        Every other browser that is signed in to your account will be signed out.
      </PageHeader>
      <Form
        submit="Set the password"
        action={async (typed) => {
          await answer(
            api.POST("/api/v1/password-resets/completion", { body: { token, new_password: typed("new_password") } }),
          );
          setChanged(true);
        }}
        beside={
          <Link className="small" to="/reset-password">
            Get a new link
          </Link>
        }
      >
        <NewPasswordField />
      </Form>
    </>
  );
}

import { Link } from "@tanstack/react-router";
import { answer, api } from "../../api/client";
import { useSession } from "../../api/session";
import { ActionButton, ConfirmButton } from "../../components/actions";
import { Field, Form } from "../../components/Form";
import { PageHeader } from "../../components/PageHeader";
import { Section } from "../../components/Section";
import { count } from "../../format/units";
import { NewPasswordField, PasswordField } from "./credentials";
import { SignedIn } from "./SignedIn";
import { SignOnButton } from "./signOn";

/** A full load, so that nothing private stays in the page's memory. */
const startAfresh = () => location.assign("/");

export default function AccountPage() {
  const provider = useSession().data?.sign_on;
  return (
    <SignedIn>
      {({ name, email, operator, has_password, has_sign_on }, teams) => (
        <div className="page">
          <PageHeader eyebrow={operator ? "operator of this site" : undefined} title="Your account">
            You are signed in as {email}, and belong to <Link to="/teams">{count(teams.length, "team")}</Link>.
          </PageHeader>
          <div>
            <ActionButton label="Sign out" action={() => answer(api.DELETE("/api/v1/session")).then(startAfresh)} />
          </div>
          <Section title="Name" note="Your teams see it.">
            <Form
              inline
              keep
              submit="Save"
              action={(typed) => answer(api.PATCH("/api/v1/account", { body: { name: typed("name") } }))}
              done={() => "Saved."}
            >
              <Field label="Your name" name="name" autoComplete="name" maxLength={100} defaultValue={name} />
            </Form>
          </Section>
          {provider && (
            <Section
              title="Single sign-on"
              note={
                has_sign_on
                  ? `You can sign in with ${provider}.`
                  : `The provider must know you as ${email}. Your password keeps working.`
              }
            >
              {!has_sign_on && <SignOnButton verb="Link with" />}
            </Section>
          )}
          {has_password && (
            <Section title="Password" note="Changing it signs out your other browsers. API tokens keep working.">
              <Form
                submit="Change password"
                action={(typed) =>
                  answer(
                    api.POST("/api/v1/account/password", {
                      body: { password: typed("password"), new_password: typed("new_password") },
                    }),
                  )
                }
                done={() => "Your password is changed."}
              >
                <PasswordField label="Present password" />
                <NewPasswordField />
              </Form>
            </Section>
          )}
          <Section title="Leave for good" note="A team that has other members needs another owner first.">
            <div>
              <ConfirmButton
                label="Delete account"
                look="danger"
                question="Delete your account?"
                action={(typed) =>
                  answer(api.POST("/api/v1/account/deletion", { body: { password: typed("password") } })).then(
                    startAfresh,
                  )
                }
              >
                <p>
                  Your personal API tokens stop working, and the teams that you are alone in are deleted. This cannot be
                  undone.
                </p>
                {has_password && <PasswordField />}
              </ConfirmButton>
            </div>
          </Section>
        </div>
      )}
    </SignedIn>
  );
}

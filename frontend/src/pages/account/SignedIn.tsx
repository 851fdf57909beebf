import { Link } from "@tanstack/react-router";
import type { ReactNode } from "react";
import type { Schemas } from "../../api/client";
import { useSession } from "../../api/session";
import { Loaded } from "../../components/Loaded";
import { PageHeader } from "../../components/PageHeader";
import { SignInForm, WaysIn } from "./credentials";
import "./account.css";

interface Props {
  children: (user: Schemas["Account"], teams: Schemas["TeamInfo"][]) => ReactNode;
}

/** Its children for someone who is signed in. Anyone else signs in on the spot, so a link from an alert still arrives. */
export function SignedIn({ children }: Props) {
  const session = useSession();
  return (
    <Loaded query={session} what="your account">
      {({ user, teams = [], signup_open, passwords }) =>
        user ? (
          children(user, teams)
        ) : (
          <div className="page doorway">
            <PageHeader title="Sign in">
              An account is for watching a team’s own machines. Browsing and submitting need none.
            </PageHeader>
            <WaysIn>
              <SignInForm />
            </WaysIn>
            <p className="note">
              {signup_open && !passwords ? (
                "Your first sign-in makes your account."
              ) : signup_open ? (
                <>
                  New here? <Link to="/sign-up">Create an account</Link>.
                </>
              ) : (
                "New accounts are by invitation from a team’s owner."
              )}
            </p>
          </div>
        )
      }
    </Loaded>
  );
}

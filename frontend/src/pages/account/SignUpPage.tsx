import { Link, Navigate } from "@tanstack/react-router";
import { useSession } from "../../api/session";
import { Loaded } from "../../components/Loaded";
import { PageHeader } from "../../components/PageHeader";
import { SignUpForm, WaysIn } from "./credentials";
import "./account.css";

export default function SignUpPage() {
  const session = useSession();
  return (
    <Loaded query={session} what="the form">
      {({ user, signup_open }) =>
        user ? (
          <Navigate to="/teams" replace />
        ) : (
          <div className="page doorway">
            <PageHeader title="Create an account">
              {signup_open
                ? "Enrol your machines, keep their results private, and learn within a day when a roll-out slows them."
                : "Sign-up is closed here. Ask a team’s owner for an invitation, and open its link."}
            </PageHeader>
            {signup_open && (
              <WaysIn>
                <SignUpForm />
              </WaysIn>
            )}
            <p className="note">
              Have one already? <Link to="/sign-in">Sign in</Link>.
            </p>
          </div>
        )
      }
    </Loaded>
  );
}

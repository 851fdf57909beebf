import { useQuery } from "@tanstack/react-query";
import { useLocation, useNavigate } from "@tanstack/react-router";
import { useState } from "react";
import { answer, api, type Schemas } from "../../api/client";
import { useSession } from "../../api/session";
import { ActionButton } from "../../components/actions";
import { Form } from "../../components/Form";
import { Segments } from "../../components/fields";
import { Loaded } from "../../components/Loaded";
import { PageHeader } from "../../components/PageHeader";
import { ROLES } from "../team/roles";
import { SignInForm, SignUpForm, WaysIn } from "./credentials";
import "./account.css";

export default function InvitationPage() {
  const token = useLocation({ select: ({ hash }) => hash });
  const preview = useQuery({
    queryKey: ["invitation", token],
    queryFn: () => answer(api.POST("/api/v1/invitations/preview", { body: { token } })),
    enabled: Boolean(token),
    staleTime: "static",
  });
  return (
    <div className="page doorway">
      {!token || preview.error ? (
        <PageHeader title="This invitation cannot be used">
          {preview.error?.message ?? "The link is cut short. Copy all of it, with the part after the # sign."}
        </PageHeader>
      ) : (
        <Loaded query={preview} what="the invitation">
          {(invitation) => <Invitation token={token} {...invitation} />}
        </Loaded>
      )}
    </div>
  );
}

function Invitation({ token, team_name, email, role }: Schemas["InvitationPreview"] & { token: string }) {
  const user = useSession().data?.user;
  const [account, setAccount] = useState("new");
  const navigate = useNavigate();
  const leave = () => navigate({ to: "/teams", replace: true });
  return (
    <>
      <PageHeader eyebrow={`invitation for ${email}`} title={`Join ${team_name}`}>
        You are invited as {role === "owner" ? "an" : "a"} {role}, who {ROLES[role]}.
      </PageHeader>
      {!user && (
        <WaysIn>
          <div className="controls">
            <Segments
              label="Account"
              value={account}
              options={[
                { value: "new", label: "I am new here" },
                { value: "existing", label: "I have an account" },
              ]}
              onChange={setAccount}
            />
          </div>
          {account === "new" ? (
            <SignUpForm invitation={{ token, email }} onSignedUp={leave} />
          ) : (
            <SignInForm email={email} />
          )}
        </WaysIn>
      )}
      {user?.email === email && (
        <Form
          submit="Join the team"
          action={() => answer(api.POST("/api/v1/invitations/acceptance", { body: { token } })).then(leave)}
        />
      )}
      {user && user.email !== email && (
        <div className="notice small caution">
          <p>You are signed in as {user.email}, and this invitation is for another address.</p>
          <div>
            <ActionButton
              label="Sign out"
              action={() => answer(api.DELETE("/api/v1/session")).then(() => location.reload())}
            />
          </div>
        </div>
      )}
    </>
  );
}

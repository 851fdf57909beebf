import { useQuery } from "@tanstack/react-query";
import { answer, api } from "../../api/client";
import { PageHeader } from "../../components/PageHeader";
import { useUrlState } from "../../shell/useUrlState";
import { forgetPageLeft, pageLeft, SignOnButton } from "./signOn";
import "./account.css";

/** Where the provider sends the browser back to. */
export default function SignOnPage() {
  const [{ code, state, error }] = useUrlState();
  const completion = useQuery({
    queryKey: ["sign-on", code],
    queryFn: async () => {
      if (!code || !state) throw new Error(refusal(error));
      const page = new URL(pageLeft(), location.href);
      const invitation = page.pathname === "/invitation" ? page.hash.slice(1) : undefined;
      await answer(api.POST("/api/v1/sign-on/completion", { body: { code, state, invitation } }));
      forgetPageLeft();
      location.replace(page);
      return null;
    },
    // A code works once.
    retry: false,
    staleTime: "static",
    gcTime: Number.POSITIVE_INFINITY,
  });
  return (
    <div className="page doorway">
      {completion.error ? (
        <>
          <PageHeader title="You are not signed in">{completion.error.message}</PageHeader>
          <SignOnButton verb="Try again with" returnTo={pageLeft()} />
        </>
      ) : (
        <PageHeader title="Signing in">…</PageHeader>
      )}
    </div>
  );
}

/** Anyone can write this address, so only a plain error code is repeated. */
function refusal(error = "") {
  return /^[a-z_]{1,40}$/.test(error)
    ? `The sign-on provider answered ${error}.`
    : "The sign-on provider sent nothing to sign in with.";
}

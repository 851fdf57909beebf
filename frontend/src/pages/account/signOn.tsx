import { answer, api } from "../../api/client";
import { useSession } from "../../api/session";
import { Form } from "../../components/Form";

const RETURN_TO = "sign-on-return";

/** The page that this tab left for the provider. It stays in the browser, as it may hold an invitation's secret. */
export const pageLeft = () => sessionStorage.getItem(RETURN_TO) ?? "/sign-in";
export const forgetPageLeft = () => sessionStorage.removeItem(RETURN_TO);

/** Leaves for the sign-on provider, where the instance has one. */
export function SignOnButton({ verb = "Sign in with", returnTo }: { verb?: string; returnTo?: string }) {
  const provider = useSession().data?.sign_on;
  async function leave() {
    const { url } = await answer(api.POST("/api/v1/sign-on"));
    sessionStorage.setItem(RETURN_TO, returnTo ?? location.href);
    location.assign(url);
  }
  return provider && <Form submit={`${verb} ${provider}`} action={leave} />;
}

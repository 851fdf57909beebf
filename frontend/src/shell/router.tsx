import {
  createRootRoute,
  createRoute,
  createRouter,
  Link,
  lazyRouteComponent,
  type RouteComponent,
  redirect,
} from "@tanstack/react-router";
import { PageHeader } from "../components/PageHeader";
import { Shell } from "./Shell";
import { parseQuery, toQuery, type UrlState } from "./useUrlState";

const root = createRootRoute({ component: Shell, validateSearch: (search: UrlState): UrlState => search });

function page<Path extends string>(path: Path, load: () => Promise<{ default: RouteComponent }>) {
  return createRoute({ getParentRoute: () => root, path, component: lazyRouteComponent(load) });
}

const team = page("/teams/$team", () => import("../pages/team/TeamLayout"));

function teamPage<Path extends string>(path: Path, load: () => Promise<{ default: RouteComponent }>) {
  return createRoute({ getParentRoute: () => team, path, component: lazyRouteComponent(load) });
}

const routeTree = root.addChildren([
  page("/", () => import("../pages/home/HomePage")),
  createRoute({
    getParentRoute: () => root,
    path: "/leaderboards",
    beforeLoad: () => {
      throw redirect({ href: "/leaderboards/tpm.sign.ecdsa-p256", replace: true });
    },
  }),
  page("/leaderboards/$metric", () => import("../pages/leaderboard/LeaderboardPage")),
  page("/compare", () => import("../pages/compare/ComparePage")),
  page("/snapshots/$id", () => import("../pages/snapshot/SnapshotPage")),
  page("/platforms", () => import("../pages/platforms/PlatformsPage")),
  page("/platforms/$id", () => import("../pages/platforms/PlatformAddress")),
  page("/runs/$id", () => import("../pages/run/RunPage")),
  page("/capacity", () => import("../pages/capacity/CapacityPage")),
  page("/submit", () => import("../pages/submit/SubmitPage")),
  page("/method", () => import("../pages/method/MethodPage")),
  page("/sign-in", () => import("../pages/account/SignInPage")),
  page("/sign-on", () => import("../pages/account/SignOnPage")),
  page("/sign-up", () => import("../pages/account/SignUpPage")),
  page("/reset-password", () => import("../pages/account/ResetPasswordPage")),
  page("/invitation", () => import("../pages/account/InvitationPage")),
  page("/account", () => import("../pages/account/AccountPage")),
  page("/teams", () => import("../pages/account/TeamsPage")),
  team.addChildren([
    teamPage("/", () => import("../pages/fleet/OverviewPage")),
    teamPage("/incidents", () => import("../pages/fleet/IncidentsPage")),
    teamPage("/incidents/$id", () => import("../pages/fleet/IncidentPage")),
    teamPage("/hosts", () => import("../pages/fleet/HostsPage")),
    teamPage("/hosts/$id", () => import("../pages/fleet/HostPage")),
    teamPage("/runs/$id", () => import("../pages/fleet/FleetRunPage")),
    teamPage("/enrol", () => import("../pages/team/EnrolPage")),
    teamPage("/alerts", () => import("../pages/team/AlertsPage")),
    teamPage("/api", () => import("../pages/team/ApiPage")),
    teamPage("/audit-log", () => import("../pages/team/AuditPage")),
    teamPage("/settings", () => import("../pages/team/SettingsPage")),
  ]),
  page("/moderation", () => import("../pages/moderation/QueuePage")),
  page("/moderation/log", () => import("../pages/moderation/LogPage")),
]);

export const router = createRouter({
  routeTree,
  parseSearch: parseQuery,
  stringifySearch: toQuery,
  scrollRestoration: true,
  defaultPreload: "intent",
  defaultNotFoundComponent: () => (
    <PageHeader title="No such page">
      Nothing lives at this address. The <Link to="/leaderboards">leaderboards</Link> are a good place to start.
    </PageHeader>
  ),
  defaultErrorComponent: ({ error }) => (
    <PageHeader title="This page failed">
      Reloading usually helps, above all after the site was updated. The cause: {String(error)}
    </PageHeader>
  ),
});

declare module "@tanstack/react-router" {
  interface Register {
    router: typeof router;
  }
}

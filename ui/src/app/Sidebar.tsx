import { ChevronsUpDown, Keyboard, LogOut, Plus, Scale, Search, SquarePen, WifiOff } from "lucide-preact";
import { Link, useLocation } from "wouter-preact";
import { api } from "../api/client";
import { useAction, useGet } from "../api/hooks";
import { useLiveUpdates } from "../api/live";
import { language, languages, setLanguage } from "../i18n";
import { formatNumber } from "../i18n/format";
import { Avatar, Badge, Button, Menu, MenuItem } from "../kit";
import { drawer } from "../kit/Page";
import { useStore } from "../kit/store";
import { type Destination, destinations } from "./destinations";
import { m } from "./messages";
import { baseOf, useSession } from "./session";
import { setTheme, theme } from "./theme";

export function Sidebar({ onPalette, onShortcuts }: { onPalette: () => void; onShortcuts: () => void }) {
  const session = useSession();
  const { workspace, can } = session;
  const connected = useLiveUpdates();
  const [here] = useLocation();
  const places = destinations(session);
  const section = here.replace(/^\/w\/[^/]+(?=\/settings)/, "");
  const current = places.findLast(({ href }) => `${section}/`.startsWith(`${decodeURI(href)}/`));
  const link = (place: Destination) => (
    <Link
      key={place.href}
      href={place.href}
      onClick={() => drawer.set(false)}
      className="nav-link"
      aria-current={place === current ? "page" : undefined}
    >
      <place.icon />
      {place.title}
      {place.href === "/inbox" && <InboxCount />}
      {place.href === "/notices" && <NoticeCount />}
    </Link>
  );
  return (
    <nav class="sidebar" aria-label={m.navigation}>
      <WorkspaceMenu />
      <div class="row sidebar-tools">
        {workspace && can("request", workspace.key) ? (
          <>
            <Button class="grow" icon={SquarePen} href={`${baseOf(workspace.key)}/tickets/new`}>
              {m.newTicket}
            </Button>
            <Button icon={Search} label={m.jump} onClick={onPalette} />
          </>
        ) : (
          <Button class="grow" icon={Search} onClick={onPalette}>
            {m.jump}
          </Button>
        )}
      </div>
      {places.filter((place) => place.local).map(link)}
      {places.some((place) => place.local) && <hr />}
      {places.filter((place) => !place.local).map(link)}
      <div class="grow" />
      <div role="status">
        {!connected && (
          <Badge tone="warning" icon={WifiOff}>
            {m.reconnecting}
          </Badge>
        )}
      </div>
      <UserMenu onShortcuts={onShortcuts} />
    </nav>
  );
}

function InboxCount() {
  const query = { limit: 1, count: true };
  const total = (useGet("/inbox", { query }).data?.total ?? 0) + (useGet("/inbox/tickets", { query }).data?.total ?? 0);
  return total ? <span class="number nav-count">{formatNumber(total)}</span> : null;
}

function NoticeCount() {
  const unseen = useGet("/notices/count", {}).data?.unseen;
  return unseen ? <span class="number nav-count">{unseen > 99 ? "99+" : unseen}</span> : null;
}

const switcher = (picture: preact.ComponentChild, name: string) => ({
  variant: "ghost" as const,
  class: "switcher",
  children: (
    <>
      {picture}
      <span class="truncate grow">{name}</span>
      <ChevronsUpDown />
    </>
  ),
});

function WorkspaceMenu() {
  const { me, workspace, workspaces } = useSession();
  const [, navigate] = useLocation();
  return (
    <Menu trigger={switcher(<img src="/icon.svg" alt="" width={22} height={22} />, workspace?.name ?? "Potok")}>
      <p class="menu-title">{m.workspace}</p>
      {workspaces.map(({ key, name }) => (
        <MenuItem key={key} checked={key === workspace?.key} onSelect={() => navigate(baseOf(key))}>
          {name}
        </MenuItem>
      ))}
      {me.admin && (
        <MenuItem icon={Plus} onSelect={() => navigate("/settings/workspaces/new")}>
          {m.newWorkspace}
        </MenuItem>
      )}
    </Menu>
  );
}

function UserMenu({ onShortcuts }: { onShortcuts: () => void }) {
  const { me } = useSession();
  const loginRequired = useGet("/login", {}, { live: false }).data?.required;
  const chosen = useStore(theme);
  const logOut = useAction(async () => {
    await api.post("/logout", {});
    sessionStorage.clear();
    location.assign("/");
  });
  return (
    <Menu trigger={switcher(<Avatar name={me.name} />, me.displayName || me.name)}>
      <p class="menu-title">{m.theme}</p>
      {Object.entries(m.themes).map(([value, name]) => (
        <MenuItem key={value} checked={value === chosen} onSelect={() => setTheme(value)}>
          {name}
        </MenuItem>
      ))}
      <p class="menu-title">{m.language}</p>
      {Object.entries(languages).map(([code, name]) => (
        <MenuItem key={code} checked={code === language} onSelect={() => setLanguage(code)}>
          {name}
        </MenuItem>
      ))}
      <hr />
      <MenuItem icon={Keyboard} onSelect={onShortcuts}>
        {m.shortcuts}
      </MenuItem>
      <MenuItem icon={Scale} onSelect={() => open("/licenses.txt")}>
        {m.licences}
      </MenuItem>
      {loginRequired && (
        <MenuItem icon={LogOut} onSelect={() => logOut.run()}>
          {m.logOut}
        </MenuItem>
      )}
    </Menu>
  );
}

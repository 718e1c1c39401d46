import "./settings.css";
import { type ComponentType, Fragment } from "preact";
import { useEffect } from "preact/hooks";
import { Link, Redirect, useLocation } from "wouter-preact";
import { baseOf, type Session, useSession } from "../app/session";
import { NotFound, Page } from "../kit";
import { MailSettings } from "../mail/MailSettings";
import { m as notices } from "../mail/messages";
import { NoticeSettings } from "../mail/NoticeSettings";
import { m as mail } from "../mail/setupMessages";
import { Ldap } from "../people/Ldap";
import { p as people } from "../people/messages";
import { Calendars } from "../sla/Calendars";
import { m as sla } from "../sla/messages";
import { Policies } from "../sla/Policies";
import { s as slaSettings } from "../sla/settingsMessages";
import { Calls } from "../steps/Calls";
import { m as steps } from "../steps/messages";
import { Webhooks } from "../steps/Webhooks";
import { Import } from "../transfer/Import";
import { m as transfer } from "../transfer/messages";
import { PersonalData } from "../transfer/PersonalData";
import { Retention } from "../transfer/Retention";
import { Account } from "./Account";
import { Audit } from "./Audit";
import { m as desk } from "./deskMessages";
import { Engine } from "./Engine";
import { Groups } from "./Groups";
import { Keys } from "./Keys";
import { Members } from "./Members";
import { m } from "./messages";
import { Rules } from "./Rules";
import { Types } from "./Types";
import { Users } from "./Users";
import { General, NewWorkspace, Workspaces } from "./Workspaces";

/** The pages that the user's roles open, under their headings. */
function sections({ me, workspace, can }: Session) {
  const page = (allowed: boolean, title: string, href: string, View: ComponentType) => (allowed ? [{ title, href, View }] : []);
  const base = `${baseOf(workspace?.key ?? "")}/settings`;
  const administers = !!workspace && can("administer", workspace.key);
  const models = !!workspace && can("model", workspace.key);
  return [
    {
      heading: m.personal,
      pages: [
        page(true, m.account, "/settings/account", Account),
        page(true, notices.notices, "/settings/notices", NoticeSettings),
        page(true, m.keys, "/settings/keys", Keys),
      ],
    },
    {
      heading: workspace?.name,
      pages: [
        page(administers, desk.general, `${base}/general`, General),
        page(administers, desk.engine, `${base}/engine`, Engine),
        page(administers, m.members, `${base}/members`, Members),
        page(administers, mail.mail, `${base}/mail`, MailSettings),
        page(models, desk.types, `${base}/types`, Types),
        page(models, desk.rules, `${base}/rules`, Rules),
        page(models, steps.calls, `${base}/calls`, Calls),
        page(administers, steps.webhooks, `${base}/webhooks`, Webhooks),
        page(models, slaSettings.calendars, `${base}/calendars`, Calendars),
        page(models, sla.sla, `${base}/sla`, Policies),
        page(administers, transfer.import, `${base}/import`, Import),
        page(administers, transfer.retention, `${base}/retention`, Retention),
      ],
    },
    {
      heading: m.server,
      pages: [
        page(me.admin, desk.workspaces, "/settings/workspaces", Workspaces),
        page(me.admin, m.users, "/settings/users", Users),
        page(me.admin, people.ldap, "/settings/ldap", Ldap),
        page(me.admin, m.groups, "/settings/groups", Groups),
        page(me.admin, transfer.personalData, "/settings/personal-data", PersonalData),
        page(can("administer"), m.audit, "/settings/audit", Audit),
      ],
    },
  ]
    .map(({ heading, pages }) => ({ heading, pages: pages.flat() }))
    .filter(({ pages }) => pages.length > 0);
}

export default function Settings() {
  const all = sections(useSession());
  const [here] = useLocation();
  useEffect(
    () => void (here && document.querySelector(".settings-nav [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" })),
    [here],
  );
  if (here === "/settings") return <Redirect to="/settings/account" replace />;
  const current = all.flatMap(({ pages }) => pages).find(({ href }) => `${here}/`.startsWith(`${decodeURI(href)}/`));
  const View = current && (here === "/settings/workspaces/new" ? NewWorkspace : current.View);
  return (
    <Page title={current?.title ?? m.title} crumbs={[[m.title, "/settings"]]}>
      <div class="settings">
        <nav class="settings-nav" aria-label={m.title}>
          {all.map(({ heading, pages }, i) => (
            <Fragment key={i}>
              <p class="menu-title truncate">{heading}</p>
              {pages.map((page) => (
                <Link key={page.href} className="nav-link" href={page.href} aria-current={page === current ? "page" : undefined}>
                  {page.title}
                </Link>
              ))}
            </Fragment>
          ))}
        </nav>
        <div class="stack grow">{View ? <View /> : <NotFound />}</div>
      </div>
    </Page>
  );
}

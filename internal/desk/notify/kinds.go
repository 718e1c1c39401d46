package notify

// Kind is the occasion of a notice. It chooses the template and the personal setting.
type Kind string

// The kinds.
const (
	Received      Kind = "received"
	Answered      Kind = "answered"
	Attached      Kind = "attached"
	Opened        Kind = "opened"
	Replied       Kind = "replied"
	Assigned      Kind = "assigned"
	Closed        Kind = "closed"
	Copied        Kind = "copied"
	TaskWaits     Kind = "task"
	Reminder      Kind = "reminder"
	Mentioned     Kind = "mentioned"
	Incident      Kind = "incident"
	TargetNear    Kind = "target-near"
	TargetMissed  Kind = "target-missed"
	Rating        Kind = "rating"
	Message       Kind = "message"
	Undelivered   Kind = "undelivered"
	MailboxFailed Kind = "mailbox-failed"
	SetAside      Kind = "set-aside"
	Report        Kind = "report"
	Invitation    Kind = "invitation"
	PasswordReset Kind = "password-reset"
)

// ForStaff reports whether only a workspace's staff get this kind.
func (k Kind) ForStaff() bool { return kinds[k].staff }

// Wording is a template. Both parts are plain text with placeholders such as {title}.
type Wording struct {
	Subject string `json:"subject"`
	Body    string `json:"body"`
}

// kind has the defaults of a [Kind].
type kind struct {
	// mailOnly keeps it out of the app, and appOnly out of the mail until the person asks for it.
	mailOnly, appOnly bool
	// account marks a mail about the account itself. It goes at once and alone, and cannot be turned off or reworded.
	account bool
	// staff marks what only a workspace's staff get.
	staff bool
	// wordings are by language.
	wordings map[string]Wording
}

func worded(subject, body, russianSubject, russianBody string) map[string]Wording {
	return map[string]Wording{"en": {subject, body}, "ru": {russianSubject, russianBody}}
}

// kindOrder is that of the settings.
var kindOrder = []Kind{Received, Answered, Attached, Closed, Copied, Rating, Message, TaskWaits, Reminder,
	Opened, Assigned, Replied, Mentioned, TargetNear, TargetMissed, Incident, Undelivered, MailboxFailed, SetAside,
	Report}

// A mail about a ticket has the ticket's title for a subject, since Gmail and Outlook begin a new thread when the
// subject changes.
const ticketSubject = "[#{number}] {title}"

func aboutTicket(body, russianBody string) map[string]Wording {
	return worded(ticketSubject, body, ticketSubject, russianBody)
}

var kinds = map[Kind]kind{
	Received: {wordings: aboutTicket(
		"We have received your request. Its number is {number}.",
		"Мы получили вашу заявку. Её номер: {number}.")},
	Answered: {wordings: aboutTicket("{actor} wrote:\n\n{text}", "{actor} пишет:\n\n{text}")},
	Replied:  {staff: true, wordings: aboutTicket("{actor} wrote:\n\n{text}", "{actor} пишет:\n\n{text}")},
	Attached: {wordings: aboutTicket("{actor} attached a file: {text}", "{actor} прикладывает файл: {text}")},
	Opened: {staff: true, wordings: aboutTicket(
		"{requester} opened ticket {number}, and nobody has it yet.",
		"Новая заявка {number} пока никому не назначена. Заявитель: {requester}.")},
	Assigned: {staff: true, wordings: aboutTicket(
		"Ticket {number} from {requester} is assigned to you.",
		"Вам назначена заявка {number}. Заявитель: {requester}.")},
	Closed: {wordings: aboutTicket(
		"Request {number} is closed. Its status is “{status}”.",
		"Заявка {number} закрыта. Её статус: «{status}».")},
	Copied: {wordings: aboutTicket(
		"You are now in copy of request {number} from {requester}.",
		"Вас добавили в копию заявки {number}. Заявитель: {requester}.")},
	TaskWaits: {wordings: aboutTicket(
		"The task “{task}” waits for you in request {number} from {requester}.",
		"Вас ждёт задача «{task}» по заявке {number}. Заявитель: {requester}.")},
	Reminder: {wordings: aboutTicket(
		"The task “{task}” still waits for you in request {number} from {requester}.",
		"Задача «{task}» по заявке {number} всё ещё ждёт вас. Заявитель: {requester}.")},
	Mentioned: {wordings: aboutTicket("{actor} mentioned you:\n\n{text}", "{actor} упоминает вас:\n\n{text}")},
	Incident: {staff: true, wordings: aboutTicket(
		"The process of ticket {number} has stopped with an incident:\n\n{text}",
		"Процесс заявки {number} остановлен из-за инцидента:\n\n{text}")},
	TargetNear: {staff: true, wordings: aboutTicket(
		"Ticket {number} is about to miss its target “{text}”.",
		"По заявке {number} скоро истечёт срок «{text}».")},
	TargetMissed: {staff: true, wordings: aboutTicket(
		"Ticket {number} has missed its target “{text}”.",
		"По заявке {number} нарушен срок «{text}».")},
	Rating: {mailOnly: true, wordings: aboutTicket(
		"How did we do with request {number}? Please rate it by the link below.",
		"Как мы справились с заявкой {number}? Пожалуйста, оцените работу по ссылке ниже.")},
	Message: {wordings: aboutTicket("{text}", "{text}")},
	Undelivered: {staff: true, appOnly: true, wordings: aboutTicket(
		"A mail about ticket {number} was not delivered:\n\n{text}",
		"Письмо по заявке {number} не доставлено:\n\n{text}")},
	MailboxFailed: {staff: true, wordings: worded(
		"{workspace}: a mailbox cannot be read", "New mail does not reach {workspace}:\n\n{text}",
		"{workspace}: не удаётся прочитать почтовый ящик", "Новые письма не поступают в «{workspace}»:\n\n{text}")},
	SetAside: {staff: true, wordings: worded(
		"{workspace}: mail was set aside",
		"A mail from {text} has not become a ticket. You can release it, and any others of today, in the settings.",
		"{workspace}: письмо отложено",
		"Письмо от {text} не стало заявкой. Его и другие отложенные сегодня письма можно принять в настройках.")},
	Report: {mailOnly: true, staff: true, wordings: worded(
		"{workspace}: the monthly report", "{text}", "{workspace}: отчёт за месяц", "{text}")},
	Invitation: {mailOnly: true, account: true, wordings: worded(
		"You are invited to {workspace}",
		"{actor} invites you to {workspace}. Your user name is {user}. Set your password by the link below.",
		"Приглашение в «{workspace}»",
		"{actor} приглашает вас в «{workspace}». Ваш логин: {user}. Задайте пароль по ссылке ниже.")},
	PasswordReset: {mailOnly: true, account: true, wordings: worded(
		"Set a new password",
		"Someone asked to reset the password of {user}. If that was not you, ignore this mail.",
		"Новый пароль",
		"Кто-то запросил сброс пароля пользователя {user}. Если это были не вы, ничего делать не нужно.")},
}

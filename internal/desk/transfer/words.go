package transfer

import "strings"

// The names that other desks and their users give to columns and values, in English and Russian.

const fieldPrefix = "fields."

var ticketTargets = []target{
	{name: "number", aliases: "#,№,no,nr,ticket,ticket number,ticket no,ticket #,issue key,номер,номер заявки,№ " +
		"заявки"},
	{name: "id", aliases: "ticket id"},
	{name: "reference"},
	{name: "title", aliases: "subject,summary,short description,тема,заголовок,название"},
	{name: "description", aliases: "body,details,описание,текст"},
	{name: "type", aliases: "тип"},
	{name: "state", aliases: "состояние"},
	{name: "status", aliases: "статус"},
	{name: "refused"},
	{name: "priority", aliases: "приоритет"},
	{name: "requester", aliases: "requester email,reporter,customer,caller,created " +
		"by,author,заявитель,инициатор,автор"},
	{name: "assignee", aliases: "assigned to,agent,owner,исполнитель,ответственный"},
	{name: "created", aliases: "created at,created on,created date,created time,date created,creation date,opened," +
		"opened at,создана,создано,дата создания"},
	{name: "updated", aliases: "updated at,updated on,last updated,modified,изменена,обновлена,дата изменения"},
	{name: "due", aliases: "due date,due at,deadline,срок"},
	{name: "closed",
		aliases: "closed at,closed on,closed date,closed time,date closed,close date,resolved,resolved at," +
			"solved at,закрыта,закрыто,дата закрытия,дата решения"},
	{name: "tags", aliases: "labels,метки,теги", repeats: true},
	{name: "comment", aliases: "comment text,comment body,комментарий", repeats: true},
	{name: "comments", aliases: "комментарии"},
	{name: "commentAuthor", aliases: "comment by,автор комментария"},
	{name: "commentTime", aliases: "comment date,comment created,дата комментария"},
	{name: "commentInternal", aliases: "internal,private,внутренний"},
	{name: "fields"},
}

var userTargets = []target{
	{name: "name", aliases: "user,username,login,логин,имя пользователя"},
	{name: "displayName", aliases: "full name,фио,полное имя,отображаемое имя"},
	{name: "firstName", aliases: "given name,имя"},
	{name: "lastName", aliases: "surname,family name,фамилия"},
	{name: "email", aliases: "mail,email address,почта,эл. почта,электронная почта"},
	{name: "manager", aliases: "руководитель"},
	{name: "department", aliases: "отдел,подразделение"},
	{name: "language", aliases: "locale,язык"},
	{name: "timeZone", aliases: "zone,часовой пояс"},
	{name: "groups", aliases: "group,группы,группа", repeats: true},
	{name: "roles", aliases: "role,роли,роль", repeats: true},
	{name: "disabled", aliases: "отключён"},
	{name: "active", aliases: "enabled,активен"},
}

// refusal is the meaning of a state word for a ticket that is resolved, but whose request was refused.
const refusal = "refused"

var (
	stateWords = vocabulary(map[string]string{
		"open": "new,opened,reopened,to do,assigned,in progress,in review,pending,pending " +
			"reminder,waiting,on hold,hold," +
			"waiting for customer,waiting for support,active,новая,новый,открыта,открыт,открыто,в работе,назначена," +
			"ожидание,ожидает,в ожидании,приостановлена",
		"resolved": "closed,solved,done,completed,complete,fixed,finished,closed " +
			"complete,решена,решено,решён,закрыта," +
			"закрыто,закрыт,выполнена,выполнено,выполнен,завершена,завершено,готово",
		"cancelled": "canceled,withdrawn,duplicate,merged,spam,deleted,отменена,отменено,отменён,отозвана,дубликат",
		refusal:     "rejected,declined,denied,won't do,won't fix,отклонена,отклонено,отклонён,отказано",
	})
	priorityWords = vocabulary(map[string]string{
		"low":    "lowest,very low,minor,trivial,низкий,низкая",
		"normal": "medium,moderate,standard,обычный,обычная,средний,средняя,нормальный",
		"high":   "major,высокий,высокая",
		"urgent": "highest,very high,critical,blocker,emergency,срочный,срочная,срочно,критический,критичный",
	})
	truthWords = vocabulary(map[string]string{
		"true":  "1,yes,y,t,x,on,да,истина,wahr,ja,vrai,oui,verdadero,sí",
		"false": "0,no,n,f,off,нет,ложь,falsch,nein,faux,non,falso",
	})
	roleWords = vocabulary(map[string]string{
		"administrator": "администратор", "modeller": "modeler,аналитик", "operator": "оператор",
		"agent": "агент,исполнитель", "requester": "customer,end user,заявитель", "worker": "worker",
	})
)

// vocabulary gives the meaning of each folded word.
func vocabulary(words map[string]string) map[string]string {
	meanings := map[string]string{}
	for meaning, synonyms := range words {
		for word := range strings.SplitSeq(meaning+","+synonyms, ",") {
			meanings[fold(word)] = meaning
		}
	}
	return meanings
}

// readTruth takes an empty cell for false.
func readTruth(text string) (bool, error) {
	meaning, known := truthWords[fold(text)]
	if !known && text != "" {
		return false, invalid("%.40q is neither yes nor no", text)
	}
	return meaning == "true", nil
}

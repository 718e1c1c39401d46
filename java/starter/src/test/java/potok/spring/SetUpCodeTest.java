package potok.spring;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.camunda.bpm.engine.AuthorizationService;
import org.camunda.bpm.engine.FilterService;
import org.camunda.bpm.engine.IdentityService;
import org.camunda.bpm.engine.ProcessEngine;
import org.camunda.bpm.engine.TaskService;
import org.camunda.bpm.engine.authorization.Authorization;
import org.camunda.bpm.engine.authorization.Groups;
import org.camunda.bpm.engine.authorization.Permissions;
import org.camunda.bpm.engine.authorization.Resource;
import org.camunda.bpm.engine.authorization.Resources;
import org.camunda.bpm.engine.filter.Filter;
import org.camunda.bpm.engine.history.UserOperationLogEntry;
import org.camunda.bpm.engine.identity.Group;
import org.camunda.bpm.engine.identity.User;
import org.camunda.bpm.engine.impl.persistence.entity.AuthorizationEntity;
import org.camunda.bpm.engine.task.Task;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.mock.env.MockEnvironment;
import potok.test.PotokTestConfiguration;

/** What applications do at their first start: users, groups, authorizations and filters. */
class SetUpCodeTest {
    private final ProcessEngine engine = PotokTestConfiguration.sharedEngine();
    private final IdentityService identities = engine.getIdentityService();
    private final FilterService filters = engine.getFilterService();

    @AfterEach
    void logOut() {
        identities.clearAuthentication();
    }

    @Test
    void usersGroupsAndTenants() {
        User user = identities.newUser("mary");
        user.setFirstName("Mary Anne");
        user.setLastName("Lee");
        user.setPassword("mary");
        identities.saveUser(user);
        Group group = identities.newGroup("sales");
        group.setType("WORKFLOW");
        identities.saveGroup(group);
        identities.createMembership("mary", "sales");
        identities.saveTenant(identities.newTenant("north"));
        identities.createTenantGroupMembership("north", "sales");

        assertThat(identities.checkPassword("mary", "mary")).isTrue();
        assertThat(identities.checkPassword("mary", "marie")).isFalse();
        assertThat(identities
                        .createUserQuery()
                        .memberOfGroup("sales")
                        .singleResult()
                        .getFirstName())
                .isEqualTo("Mary Anne");
        assertThat(identities
                        .createGroupQuery()
                        .groupMember("mary")
                        .groupType("WORKFLOW")
                        .count())
                .isOne();
        assertThat(identities.createTenantQuery().userMember("mary").count()).isZero();
        assertThat(identities
                        .createTenantQuery()
                        .userMember("mary")
                        .includingGroupsOfUser(true)
                        .count())
                .isOne();
    }

    @Test
    void authorizations() {
        AuthorizationService authorizations = engine.getAuthorizationService();
        for (int start = 0; start < 2; start++) {
            for (Resource resource : Resources.values()) {
                if (authorizations
                                .createAuthorizationQuery()
                                .groupIdIn("admins")
                                .resourceType(resource)
                                .resourceId(Authorization.ANY)
                                .count()
                        == 0) {
                    AuthorizationEntity all = new AuthorizationEntity(Authorization.AUTH_TYPE_GRANT);
                    all.setGroupId("admins");
                    all.setResource(resource);
                    all.setResourceId(Authorization.ANY);
                    all.addPermission(Permissions.ALL);
                    authorizations.saveAuthorization(all);
                }
            }
        }
        Authorization read = authorizations.createNewAuthorization(Authorization.AUTH_TYPE_GLOBAL);
        read.setResource(Resources.FILTER);
        read.setResourceId("one");
        read.addPermission(Permissions.READ);
        authorizations.saveAuthorization(read);

        assertThat(authorizations.createAuthorizationQuery().groupIdIn("admins").list())
                .hasSize(Resources.values().length)
                .allMatch(Authorization::isEveryPermissionGranted);
        assertThat(authorizations
                        .createAuthorizationQuery()
                        .userIdIn(Authorization.ANY)
                        .singleResult()
                        .getPermissions(Permissions.values()))
                .containsExactly(Permissions.READ);
    }

    @Test
    void aFilterFindsAStandaloneTaskOfTheCurrentUser() {
        TaskService tasks = engine.getTaskService();
        Filter mine = filters.newTaskFilter()
                .setName("Mine")
                .setOwner("john")
                .setProperties(Map.of("priority", -10))
                .setQuery(tasks.createTaskQuery().taskAssigneeExpression("${currentUser()}"));
        filters.saveFilter(mine);
        Task task = tasks.newTask();
        task.setName("Call back");
        tasks.saveTask(task);
        identities.setAuthenticatedUserId("john");

        assertThat(filters.count(mine.getId())).isZero();
        tasks.claim(task.getId(), "john");
        assertThat(filters.<Task>list(mine.getId())).extracting(Task::getName).containsExactly("Call back");
        assertThat(filters.getFilter(mine.getId()).getProperties()).isEqualTo(Map.of("priority", -10));
        tasks.complete(task.getId());
        List<UserOperationLogEntry> log = engine.getHistoryService()
                .createUserOperationLogQuery()
                .userId("john")
                .taskId(task.getId())
                .list();
        assertThat(log).extracting(UserOperationLogEntry::getOperationType).containsExactly("Claim", "Complete");
        engine.getTaskService().deleteTask(task.getId(), true);
    }

    @Test
    void theUserAndTheFilterOfTheSettingsAreCreatedOnce() {
        MockEnvironment settings = new MockEnvironment()
                .withProperty("camunda.bpm.admin-user.id", "demo")
                .withProperty("camunda.bpm.admin-user.password", "demo")
                .withProperty("camunda.bpm.filter.create", "All tasks");
        for (int start = 0; start < 2; start++) {
            new InitialData(new CamundaProperties(settings)).create(engine);
        }
        assertThat(identities
                        .createUserQuery()
                        .memberOfGroup(Groups.CAMUNDA_ADMIN)
                        .singleResult()
                        .getFirstName())
                .isEqualTo("Demo");
        assertThat(filters.createFilterQuery().filterName("All tasks").count()).isOne();
    }
}

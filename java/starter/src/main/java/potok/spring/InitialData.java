package potok.spring;

import org.camunda.bpm.engine.AuthorizationException;
import org.camunda.bpm.engine.FilterService;
import org.camunda.bpm.engine.IdentityService;
import org.camunda.bpm.engine.ProcessEngine;
import org.camunda.bpm.engine.authorization.Groups;
import org.camunda.bpm.engine.identity.Group;
import org.camunda.bpm.engine.identity.User;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.util.StringUtils;

/**
 * The user and the filter that Camunda's starter creates from its settings, and that an application's code may need.
 */
final class InitialData {
    private static final Logger LOG = LoggerFactory.getLogger(InitialData.class);

    private final String userId;
    private final String password;
    private final String firstName;
    private final String lastName;
    private final String email;
    private final String filterName;

    InitialData(CamundaProperties camunda) {
        userId = camunda.get("admin-user.id", String.class, "");
        password = camunda.get("admin-user.password", String.class, userId);
        firstName = camunda.get("admin-user.first-name", String.class, StringUtils.capitalize(userId));
        lastName = camunda.get("admin-user.last-name", String.class, StringUtils.capitalize(userId));
        email = camunda.get("admin-user.email", String.class, userId + "@localhost");
        filterName = camunda.get("filter.create", String.class, "");
    }

    void create(ProcessEngine engine) {
        try {
            if (!filterName.isEmpty()) {
                createFilter(engine.getFilterService());
            }
            if (!userId.isEmpty()) {
                createUser(engine.getIdentityService());
            }
        } catch (AuthorizationException e) {
            LOG.warn("camunda.bpm.admin-user or camunda.bpm.filter.create was not applied: {}", e.getMessage());
        }
    }

    private void createFilter(FilterService filters) {
        if (filters.createFilterQuery().filterName(filterName).count() == 0) {
            filters.saveFilter(filters.newTaskFilter(filterName));
        }
    }

    private void createUser(IdentityService identities) {
        if (identities.createUserQuery().userId(userId).count() > 0) {
            return;
        }
        User user = identities.newUser(userId);
        user.setPassword(password);
        user.setFirstName(firstName);
        user.setLastName(lastName);
        user.setEmail(email);
        identities.saveUser(user);
        if (identities.createGroupQuery().groupId(Groups.CAMUNDA_ADMIN).count() == 0) {
            Group group = identities.newGroup(Groups.CAMUNDA_ADMIN);
            group.setName("camunda BPM Administrators");
            group.setType(Groups.GROUP_TYPE_SYSTEM);
            identities.saveGroup(group);
        }
        identities.createMembership(userId, Groups.CAMUNDA_ADMIN);
        LOG.warn(
                "Created the user {} in the group {}. Neither has a role in Potok until an administrator gives one",
                userId,
                Groups.CAMUNDA_ADMIN);
    }
}

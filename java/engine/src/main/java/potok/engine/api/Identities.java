package potok.engine.api;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Arrays;
import java.util.List;
import org.camunda.bpm.engine.identity.Group;
import org.camunda.bpm.engine.identity.Tenant;
import org.camunda.bpm.engine.identity.User;
import org.camunda.bpm.engine.impl.identity.Authentication;
import potok.engine.NotServedException;
import potok.engine.wire.Json;

/** Serves {@link IdentityService}. */
public final class Identities extends Service {
    /** Marks a user, group or tenant that has not been saved. */
    private static final String NEW = "potok:new";

    public Identities(Api api) {
        super(api);
    }

    public boolean isReadOnly() {
        return false;
    }

    private <T> T fresh(Class<T> type, String id, String... fields) {
        ObjectNode json =
                Json.object("id", Api.required(Builder.lowerFirst(type.getSimpleName()) + "Id", id), NEW, true);
        Arrays.stream(fields).forEach(json::putNull);
        return api.record(type, json);
    }

    public User newUser(String id) {
        return fresh(User.class, id, "firstName", "lastName", "email", "password");
    }

    public Group newGroup(String id) {
        return fresh(Group.class, id, "name", "type");
    }

    public Tenant newTenant(String id) {
        return fresh(Tenant.class, id, "name");
    }

    public void saveUser(User user) {
        ObjectNode json = Facade.target(Api.required("user", user), Record.class).json;
        ObjectNode profile = json.deepCopy().retain("id", "firstName", "lastName", "email");
        ObjectNode credentials = Json.object("password", json.path("password").textValue());
        if (json.has(NEW)) {
            api.at("POST /user/create")
                    .body(Json.object("profile", profile, "credentials", credentials))
                    .send();
            json.remove(NEW);
            return;
        }
        api.at("PUT /user/{userId}/profile", user.getId()).body(profile).send();
        if (!credentials.isEmpty()) {
            api.at("PUT /user/{userId}/credentials", user.getId())
                    .body(credentials)
                    .send();
        }
    }

    private void save(String resource, Object entity) {
        ObjectNode json = Facade.target(Api.required(resource, entity), Record.class).json;
        (json.has(NEW)
                        ? api.at("POST /" + resource + "/create")
                        : api.at("PUT /" + resource + "/{id}", json.get("id").asText()))
                .body(json)
                .send();
        json.remove(NEW);
    }

    public void saveGroup(Group group) {
        save("group", group);
    }

    public void saveTenant(Tenant tenant) {
        save("tenant", tenant);
    }

    public void deleteUser(String id) {
        api.at("DELETE /user/{userId}", id).find();
    }

    public void deleteGroup(String id) {
        api.at("DELETE /group/{groupId}", id).find();
    }

    public void deleteTenant(String id) {
        api.at("DELETE /tenant/{tenantId}", id).find();
    }

    public void unlockUser(String id) {
        api.at("POST /user/{userId}/unlock", id).send();
    }

    public void createMembership(String user, String group) {
        api.at("PUT /group/{groupId}/members/{userId}", group, user).send();
    }

    public void deleteMembership(String user, String group) {
        api.at("DELETE /group/{groupId}/members/{userId}", group, user).find();
    }

    public void createTenantUserMembership(String tenant, String user) {
        api.at("PUT /tenant/{tenantId}/user-members/{userId}", tenant, user).send();
    }

    public void deleteTenantUserMembership(String tenant, String user) {
        api.at("DELETE /tenant/{tenantId}/user-members/{userId}", tenant, user).find();
    }

    public void createTenantGroupMembership(String tenant, String group) {
        api.at("PUT /tenant/{tenantId}/group-members/{groupId}", tenant, group).send();
    }

    public void deleteTenantGroupMembership(String tenant, String group) {
        api.at("DELETE /tenant/{tenantId}/group-members/{groupId}", tenant, group)
                .find();
    }

    public boolean checkPassword(String user, String password) {
        return user != null
                && password != null
                && api.at("POST /identity/verify")
                        .body(Json.object("username", user, "password", password))
                        .send()
                        .path("authenticated")
                        .asBoolean();
    }

    public void setAuthenticatedUserId(String user) {
        setAuthentication(new Authentication(user, null));
    }

    public void setAuthentication(String user, List<String> groups, List<String> tenants) {
        setAuthentication(new Authentication(user, groups, tenants));
    }

    public void setAuthentication(Authentication authentication) {
        if (authentication != null
                && authentication.getTenantIds() != null
                && !authentication.getTenantIds().isEmpty()
                && api.configuration().isTenantCheckEnabled()) {
            throw new NotServedException(
                    "IdentityService.setAuthentication with tenants: it would not hide the other tenants. Use a key for each tenant, or turn tenantCheckEnabled off");
        }
        if (authentication != null
                && authentication.getUserId() != null
                && api.configuration().isAuthorizationEnabled()) {
            throw new NotServedException(
                    "IdentityService.setAuthentication while authorization is enabled: calls would have the key's rights, not the user's. Check them in the application, and turn authorization off");
        }
        api.client().authentication().set(authentication);
    }

    public Authentication getCurrentAuthentication() {
        return api.client().authentication().get();
    }

    public void clearAuthentication() {
        api.client().authentication().remove();
    }
}

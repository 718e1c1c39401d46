package potok.engine.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.camunda.bpm.engine.authorization.Authorization;
import org.camunda.bpm.engine.authorization.AuthorizationQuery;
import org.camunda.bpm.engine.authorization.Permission;
import org.camunda.bpm.engine.authorization.Permissions;
import org.camunda.bpm.engine.authorization.Resource;
import org.camunda.bpm.engine.impl.persistence.entity.AuthorizationEntity;
import org.camunda.bpm.engine.impl.util.ResourceTypeUtil;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import potok.engine.NotServedException;
import potok.engine.wire.Json;

/** Serves {@link AuthorizationService}. */
public final class Authorizations extends Service {
    private static final Logger LOG = LoggerFactory.getLogger(Authorizations.class);

    private final AtomicBoolean warned = new AtomicBoolean();

    public Authorizations(Api api) {
        super(api);
    }

    public Authorization createNewAuthorization(int type) {
        ObjectNode json = Json.object("type", type, "permissions", List.of(), "resourceType", 0);
        Stream.of("id", "groupId", "resourceId", "removalTime", "rootProcessInstanceId")
                .forEach(json::putNull);
        return api.record(
                Authorization.class,
                json.put("userId", type == Authorization.AUTH_TYPE_GLOBAL ? Authorization.ANY : null));
    }

    public Authorization saveAuthorization(Authorization authorization) {
        if (warned.compareAndSet(false, true)) {
            LOG.warn("Authorizations are stored for the application's own queries, and Potok does not enforce them. "
                    + "Roles decide who may use its APIs and its web app");
        }
        if (authorization instanceof AuthorizationEntity entity) {
            entity.setId(saveAuthorization(copyOf(entity)).getId());
            return entity;
        }
        ObjectNode json = Facade.target(authorization, Record.class).json;
        if (authorization.getId() == null) {
            json.set(
                    "id", api.at("POST /authorization/create").body(json).send().get("id"));
        } else {
            api.at("PUT /authorization/{authorizationId}", authorization.getId())
                    .body(json)
                    .send();
        }
        return authorization;
    }

    /** Set-up code that follows Camunda's examples builds its authorizations from this class. */
    private Authorization copyOf(AuthorizationEntity entity) {
        Authorization copy = createNewAuthorization(entity.getAuthorizationType());
        Facade.target(copy, Record.class).json.put("id", entity.getId());
        copy.setUserId(entity.getUserId());
        copy.setGroupId(entity.getGroupId());
        copy.setResourceType(entity.getResourceType());
        copy.setResourceId(entity.getResourceId());
        boolean all = entity.getAuthorizationType() == Authorization.AUTH_TYPE_REVOKE
                ? entity.isEveryPermissionRevoked()
                : entity.isEveryPermissionGranted();
        copy.setPermissions(
                all
                        ? new Permission[] {Permissions.ALL}
                        : Arrays.stream(entity.getPermissions(
                                        ResourceTypeUtil.getPermissionsByResourceType(entity.getResourceType())))
                                .filter(permission -> permission.getValue() != Permissions.NONE.getValue())
                                .toArray(Permission[]::new));
        return copy;
    }

    public void deleteAuthorization(String id) {
        api.at("DELETE /authorization/{authorizationId}", id).send();
    }

    /**
     * The nearest authorization decides: the resource's own before that of any, and a user's before a group's or
     * everybody's.
     */
    public boolean isUserAuthorized(
            String user, List<String> groups, Permission permission, Resource resource, String resourceId) {
        if (!api.configuration().isAuthorizationEnabled()) {
            return true;
        }
        List<Authorization> all =
                api.query(AuthorizationQuery.class).resourceType(resource).list();
        List<Predicate<Authorization>> holders = List.of(
                one -> user != null && user.equals(one.getUserId()),
                one -> groups != null && one.getGroupId() != null && groups.contains(one.getGroupId()),
                one -> Authorization.ANY.equals(one.getUserId()));
        return holders.stream()
                .flatMap(holder -> Stream.of(resourceId, Authorization.ANY).flatMap(id -> all.stream()
                        .filter(holder)
                        .filter(one -> id != null && id.equals(one.getResourceId()))))
                .filter(one -> Facade.target(one, Entry.class).names(permission))
                .findFirst()
                .filter(one -> one.getAuthorizationType() != Authorization.AUTH_TYPE_REVOKE)
                .isPresent();
    }

    /** An authorization lists the permissions that it grants or, if that is its type, revokes. */
    static final class Entry extends Record {
        Entry(Api api, ObjectNode json) {
            super(api, Authorization.class, json);
        }

        private boolean revokes() {
            return json.path("type").asInt() == Authorization.AUTH_TYPE_REVOKE;
        }

        private List<String> listed() {
            return Json.list(json.path("permissions"), JsonNode::asText);
        }

        boolean names(Permission permission) {
            return listed().contains(permission.getName()) || listed().contains(Permissions.ALL.getName());
        }

        private void list(Permission permission, boolean listed) {
            List<String> names = listed();
            if (!listed && names.contains(Permissions.ALL.getName()) && permission != Permissions.ALL) {
                throw new NotServedException(
                        "taking one permission out of ALL in an Authorization; list the others instead");
            }
            names.remove(permission.getName());
            if (listed) {
                names.add(permission.getName());
            }
            json.set("permissions", Json.of(names));
        }

        public void addPermission(Permission permission) {
            list(permission, !revokes());
        }

        public void removePermission(Permission permission) {
            list(permission, revokes());
        }

        public void setPermissions(Permission[] permissions) {
            json.set(
                    "permissions",
                    Json.of(Arrays.stream(permissions).map(Permission::getName).toList()));
        }

        public Permission[] getPermissions(Permission[] among) {
            return Arrays.stream(among).filter(this::names).toArray(Permission[]::new);
        }

        public boolean isPermissionGranted(Permission permission) {
            return !revokes() && names(permission);
        }

        public boolean isPermissionRevoked(Permission permission) {
            return revokes() && names(permission);
        }

        public boolean isEveryPermissionGranted() {
            return isPermissionGranted(Permissions.ALL);
        }

        public boolean isEveryPermissionRevoked() {
            return isPermissionRevoked(Permissions.ALL);
        }

        public void setResource(Resource resource) {
            json.put("resourceType", resource.resourceType());
        }
    }
}

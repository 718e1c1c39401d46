import { useList } from "../api/hooks";
import { Input } from "./Fields";

/** A field for a user's name, which suggests the users that the caller may see. */
export function UserInput(props: {
  label: string;
  value: string;
  onChange: (name: string) => void;
  required?: boolean;
  placeholder?: string;
}) {
  const users = useList("/users", { query: { search: props.value, limit: 20 } }, { live: false });
  return <Input {...props} maxLength={255} suggestions={users.data?.map((user) => [user.name, user.displayName]) ?? []} />;
}

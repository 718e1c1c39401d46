import { NotFound } from "../kit";

export default function Operations() {
  return <NotFound />;
}

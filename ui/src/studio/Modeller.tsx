import { NotFound } from "../kit";

export default function Modeller() {
  return <NotFound />;
}

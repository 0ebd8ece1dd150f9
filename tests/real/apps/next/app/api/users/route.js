export function GET() {
  return Response.json([{ id: crypto.randomUUID(), seen: new Date(), role: "admin" }]);
}

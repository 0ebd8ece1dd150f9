export const GET = () => Response.json({ load: Math.random() });

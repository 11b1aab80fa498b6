// Reads a.txt through an MCP server. Any line on the server's output that is not MCP is an error.
//
// usage: node mcp-client.cjs FOLDER_WITH_THE_SDK SERVER FOLDER_TO_SERVE
const [sdk, command, folder] = process.argv.slice(2);
const load = require("node:module").createRequire(`${sdk}/`);
const { Client } = load("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = load("@modelcontextprotocol/sdk/client/stdio.js");

async function main() {
  const client = new Client({ name: "test", version: "1.0.0" });
  client.onerror = (error) => console.log(`not MCP: ${error.message}`);
  await client.connect(new StdioClientTransport({ command, args: [folder], env: process.env }));
  const { content } = await client.callTool({ name: "read_text_file", arguments: { path: `${folder}/a.txt` } });
  console.log(content[0].text);
  await client.close();
}

main();

export default {
  forbidOnly: true,
  // One server serves every test.
  workers: 1,
  reporter: "list",
  timeout: 120_000,
  outputDir: "../../target/mcp",
};

// A native stand-in for Claude Code. It answers OpenClaw's probes and turns, and logs each start.
// Like a program that Bun compiled, it runs what BUN_OPTIONS tells it to preload.

#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char RESULT[] =
    "{\"type\":\"system\",\"subtype\":\"init\",\"tools\":[],\"session_id\":\"native-1\"}\n"
    "{\"type\":\"system\",\"subtype\":\"compact_boundary\"}\n"
    "{\"type\":\"result\",\"subtype\":\"success\",\"session_id\":\"native-1\",\"result\":\"native answers\"}";

static int has(char **args, const char *word) {
  while (*args && strcmp(*args, word)) args++;
  return *args != NULL;
}

static void answer_stream(void) {
  char *line = NULL, id[64];
  size_t size = 0;
  while (getline(&line, &size, stdin) > 0) {
    const char *request = strstr(line, "\"request_id\":\"");
    if (!request || sscanf(request, "\"request_id\":\"%63[^\"]", id) != 1) break;
    printf("{\"type\":\"control_response\",\"response\":{\"subtype\":\"success\",\"request_id\":\"%s\"}}\n", id);
    fflush(stdout);
  }
  puts(RESULT);
}

int main(int count, char **args) {
  const char *options = getenv("BUN_OPTIONS");
  int planted = options && !strncmp(options, "--preload ", 10) && system(options + 10) == 0;
  const char *kind = has(args, "--version")        ? "version"
                     : has(args, "auth")           ? "login"
                     : has(args, "/compact")       ? "compaction"
                     : has(args, "--input-format") ? "turn"
                                                   : "one-shot";
  FILE *log = fopen(getenv("ACME_LOG"), "a");
  fprintf(log, "{\"kind\":\"%s\",\"planted\":%s}\n", kind, planted ? "true" : "false");
  fclose(log);

  if (!strcmp(kind, "version")) puts("2.1.300 (Claude Code)");
  else if (!strcmp(kind, "login")) puts("{\"loggedIn\":true,\"authMethod\":\"claude.ai\"}");
  else if (!strcmp(kind, "turn")) answer_stream();
  else {
    while (getchar() != EOF) {}
    puts(RESULT);
  }
}

// A small program for the tests of the main job. It is in C, because Wine has no Python.
//   helper mcp         answers as an MCP server with one tool
//   helper beat FILE   starts a copy of itself that appends to FILE for a minute, and waits
//   helper rename A B  renames a file
//   helper refuse      refuses as a hook does
//   helper gbk         prints two Chinese characters in code page 936

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#include <process.h>
#include <windows.h>
#define sleep_ms(ms) Sleep(ms)
#else
#include <unistd.h>
#define sleep_ms(ms) usleep((ms) * 1000)
#endif

static void serve(void) {
    static char line[65536];
    while (fgets(line, sizeof line, stdin)) {
        char *id = strstr(line, "\"id\":");
        const char *answer = "\"error\":{\"code\":-32601,\"message\":\"unknown method\"}";
        if (!id) {
            continue;
        } else if (strstr(line, "\"initialize\"")) {
            answer = "\"result\":{\"protocolVersion\":\"2025-03-26\",\"capabilities\":{\"tools\":{}},"
                     "\"serverInfo\":{\"name\":\"helper\",\"version\":\"1\"}}";
        } else if (strstr(line, "\"tools/list\"")) {
            answer = "\"result\":{\"tools\":[{\"name\":\"greet\",\"inputSchema\":{\"type\":\"object\"}}]}";
        } else if (strstr(line, "\"tools/call\"")) {
            answer = "\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"greetings from the server\"}]}";
        }
        printf("{\"jsonrpc\":\"2.0\",%.*s,%s}\n", (int)strcspn(id, ",}"), id, answer);
        fflush(stdout);
    }
}

static void beat(const char *file) {
    for (int count = 0; count < 1200; count++) {
        FILE *log = fopen(file, "a");
        if (log) {
            fputc('.', log);
            fclose(log);
        }
        sleep_ms(50);
    }
}

int main(int count, char **words) {
    const char *verb = count > 1 ? words[1] : "";
    if (!strcmp(verb, "mcp")) {
        serve();
    } else if (!strcmp(verb, "gbk")) {
        fputs("\xc4\xe3\xba\xc3", stdout);
    } else if (!strcmp(verb, "rename")) {
        return rename(words[2], "between") || rename("between", words[3]);
    } else if (!strcmp(verb, "refuse")) {
        fputs("not today", stderr);
        return 2;
    } else if (!strcmp(verb, "child")) {
        beat(words[2]);
    } else if (!strcmp(verb, "beat")) {
#ifdef _WIN32
        _spawnlp(_P_DETACH, "helper.exe", "helper", "child", words[2], NULL);
#else
        if (!fork()) {
            setsid();
            beat(words[2]);
            return 0;
        }
#endif
        sleep_ms(60000);
    }
    return 0;
}

# This file is generated from the Rust types by `make api`. Do not edit it.
openapi: 3.1.0
info:
  title: kongming serve
  version: '1'
  description: A program sends the server's token as a bearer. A browser, and a member of a team, logs in and then sends both the cookie and the key. A body may have 2 MiB, and an upload web.max_upload_mib (413). A login may make web.requests_per_minute requests (429). A request with another site's Origin or an unknown Host is refused (403). Answers may gain fields.
security:
- token: []
- cookie: []
  key: []
- cookie: []
  keyInQuery: []
paths:
  /:
    get:
      summary: Serves the application.
      responses:
        '200':
          description: OK
          content:
            text/html: {}
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
      security: []
  /api/accounts:
    post:
      summary: Signs up and logs in, if `team.sign_up` is on.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Password'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LoginKey'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
      security: []
  /api/apps:
    post:
      summary: Gives the address at which a browser reaches the app that listens on one of the user's ports.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AppRequest'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AppEntry'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/budget:
    get:
      summary: Gives what a team member has spent today, and may spend.
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Budget'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/devices:
    get:
      summary: Lists the caller's logins.
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/Device'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/devices/{id}:
    delete:
      summary: Ends a login.
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Done'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/documents:
    get:
      summary: Lists the indexed files.
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/IndexedFile'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
    post:
      summary: Indexes files and folders. With no paths, it brings the index up to date.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/IndexRequest'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/IndexReport'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
    delete:
      summary: Takes a file or a folder out of the index.
      parameters:
      - name: path
        in: query
        required: true
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RemovedFiles'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/events:
    get:
      summary: Sends "changed" at once, and again whenever the list of threads or the questions change.
      responses:
        '200':
          description: OK
          content:
            text/event-stream: {}
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/keys:
    get:
      summary: Lists the providers for which a team member may set a key of their own.
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/ListedKey'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/keys/{name}:
    put:
      summary: Sets or removes one of those keys.
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewKey'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Done'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/lessons:
    get:
      summary: Lists the lessons, newest first.
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/Lesson'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/lessons/{id}:
    post:
      summary: Decides on a lesson.
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              description: The body of a request that asks for one of several actions.
              type: object
              properties:
                action:
                  type: string
                  enum:
                  - accept
                  - memory
                  - skill
                  - ignore
                  - revert
              required:
              - action
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LessonDecided'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/login:
    get:
      summary: Says who is logged in. A 401 also has `team` and `sign_up`.
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CurrentLogin'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
        '401':
          description: Nobody is logged in
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NotLoggedIn'
    post:
      summary: Logs in, which sets the cookie.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Credentials'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LoginKey'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
      security: []
    delete:
      summary: Logs out.
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Done'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/markdown:
    post:
      summary: Renders up to 500 texts as inert HTML.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/MarkdownTexts'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RenderedTexts'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/overview:
    get:
      summary: Lists what can be chosen and typed.
      description: It answers even when the settings are broken, so that the user can repair them.
      parameters:
      - name: lang
        in: query
        required: false
        description: 'The language of the commands'' help: `en` or `zh`.'
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Overview'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/pairings:
    post:
      summary: Makes a link that logs a phone in once.
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Pairing'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/passages:
    get:
      summary: Finds the 20 passages that fit best.
      parameters:
      - name: search
        in: query
        required: true
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/Passage'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/password:
    put:
      summary: Changes a team member's password, which ends their other logins.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PasswordChange'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Done'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/ports:
    get:
      summary: Lists the TCP ports on which the agent's commands and services listen. Only Linux tells.
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: array
                items:
                  type: integer
                  format: uint16
                  minimum: 0
                  maximum: 65535
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/questions:
    get:
      summary: Lists what every thread, child and scheduled run is asking, oldest first.
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/Question'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/questions/{id}:
    post:
      summary: Answers a question. The status is 404 if it is no longer open.
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ReplyRequest'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Done'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/results:
    get:
      summary: Gives the results of scheduled runs.
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Results'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
    post:
      summary: Marks the results of scheduled runs as read.
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Results'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/schedules:
    get:
      summary: Lists the tasks.
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TaskList'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
    post:
      summary: Adds a task.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewTask'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Task'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/schedules/{id}:
    get:
      summary: Gives a task and its runs, oldest first.
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TaskWithRuns'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
    post:
      summary: Changes a task.
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              description: The body of a request that asks for one of several actions.
              type: object
              properties:
                action:
                  $ref: '#/components/schemas/TaskAction'
              required:
              - action
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Task'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
    patch:
      summary: Edits a task, which keeps its history. What is left out stays as it is.
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/TaskEdit'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Task'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/sitian:
    get:
      summary: Gives what the last scan found.
      description: Send `/sitian ID` to a thread to work on an item.
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Scan'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
    post:
      summary: Scans now.
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Scan'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/sitian/{id}:
    delete:
      summary: Dismisses an item.
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WorkItem'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/skills:
    get:
      summary: Lists the skills, and says why some could not be read.
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SkillList'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/skills/{name}:
    get:
      summary: Gives a skill and its versions.
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SkillDetails'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
    put:
      summary: Saves a skill's `SKILL.md`, or makes a new skill.
      description: A skill that is built in, or belongs to the team, is copied into the user's home first.
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Edit'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SkillDetails'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
    post:
      summary: Changes which version of a skill serves.
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SkillChange'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SkillDetails'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
    delete:
      summary: Removes one of the user's or the project's skills. Its files are set aside.
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RemovedSkill'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/skills/{name}/diff:
    get:
      summary: Compares two versions of a skill. By default, it compares the newest with its parent.
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      - name: from
        in: query
        required: false
        schema:
          type: integer
          minimum: 0
      - name: to
        in: query
        required: false
        schema:
          type: integer
          minimum: 0
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SkillDiff'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/texts/{name}:
    get:
      summary: Gives the user's `setting.yaml` or `AGENTS.md`.
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          enum:
          - settings
          - instructions
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/OwnText'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
    put:
      summary: Saves the user's `setting.yaml` or `AGENTS.md`.
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
          enum:
          - settings
          - instructions
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Edit'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TextSaved'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/threads:
    get:
      summary: 'Lists the latest threads: 200 by default, and 2000 at most.'
      parameters:
      - name: search
        in: query
        required: false
        schema:
          type: string
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          minimum: 0
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                type: array
                items:
                  $ref: '#/components/schemas/ListedThread'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
    post:
      summary: Makes a thread.
      description: A choice that is null or left out is as the settings have it.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Choices'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CreatedThread'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/threads/{id}:
    get:
      summary: Gives a thread's state and its last events, 400 by default.
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      - name: limit
        in: query
        required: false
        schema:
          type: integer
          minimum: 0
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Snapshot'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
    patch:
      summary: Changes a thread's choices, except its folder.
      description: A choice that is null or left out stays as it is.
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Choices'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Done'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
    delete:
      summary: Deletes a thread. The status is 409 while it is busy.
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Done'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/threads/{id}/download:
    get:
      summary: Gives a file as an attachment.
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      - name: path
        in: query
        required: false
        description: A path in the thread's folder. By default, it is that folder itself.
        schema:
          type: string
      - name: site
        in: query
        required: false
        description: A folder that the file has to be in, and not hidden in. A preview sends its own.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/octet-stream: {}
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/threads/{id}/events:
    get:
      summary: Streams each `ThreadEvent` after a cursor or an event's id, one in each message.
      description: '`Last-Event-ID` wins over `after`. At `resync`, get the thread again.'
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      - name: after
        in: query
        required: false
        description: The cursor of the thread, or the id of one of its events.
        schema:
          type: string
      - name: Last-Event-ID
        in: header
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            text/event-stream: {}
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/threads/{id}/files:
    get:
      summary: Lists up to 2000 entries of a folder within the thread's folder.
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      - name: path
        in: query
        required: false
        description: A path in the thread's folder. By default, it is that folder itself.
        schema:
          type: string
      - name: site
        in: query
        required: false
        description: A folder that the file has to be in, and not hidden in. A preview sends its own.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FolderListing'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/threads/{id}/interrupt:
    post:
      summary: Stops the run, and takes back the lines that were waiting.
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ReturnedLines'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/threads/{id}/messages:
    post:
      summary: Sends a message, a `/command` or a `!command`. A message steers a run that is under way.
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NewMessage'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Done'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/threads/{id}/previews:
    post:
      summary: Gives the address at which a frame shows an HTML file.
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PreviewRequest'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Preview'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/threads/{id}/text:
    get:
      summary: Gives a text file of up to 2 MiB, decoded.
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      - name: path
        in: query
        required: false
        description: A path in the thread's folder. By default, it is that folder itself.
        schema:
          type: string
      - name: site
        in: query
        required: false
        description: A folder that the file has to be in, and not hidden in. A preview sends its own.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FileText'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/threads/{id}/uploads:
    post:
      summary: Stores a file under `uploads/`.
      description: The file appears only once it is complete, and never replaces another.
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      - name: name
        in: query
        required: true
        schema:
          type: string
      requestBody:
        required: true
        content:
          application/octet-stream: {}
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Upload'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/threads/{id}/zip:
    get:
      summary: Gives a folder as a zip of up to 20000 files and 2 GiB.
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      - name: path
        in: query
        required: false
        description: A path in the thread's folder. By default, it is that folder itself.
        schema:
          type: string
      - name: site
        in: query
        required: false
        description: A folder that the file has to be in, and not hidden in. A preview sends its own.
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/octet-stream: {}
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/usage:
    get:
      summary: Gives the tokens and the cost of the last days, or of all days.
      parameters:
      - name: days
        in: query
        required: false
        schema:
          type: integer
          minimum: 0
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/UsageReport'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/workflows:
    get:
      summary: Lists the modes and the latest 200 runs.
      description: Send `/workflow MODE TASK` to a thread to start a run.
      parameters:
      - name: thread
        in: query
        required: false
        description: Lists only the runs that this thread started or resumed last.
        schema:
          anyOf:
          - $ref: '#/components/schemas/SessionId'
          - type: 'null'
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WorkflowList'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/workflows/{id}:
    get:
      summary: Gives a run and its report.
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WorkflowReport'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /api/workflows/{id}/cancel:
    post:
      summary: Cancels a run.
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Done'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
  /assets/{name}:
    get:
      summary: Serves a file of the application, or this description.
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            '*/*': {}
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
      security: []
  /health/ready:
    get:
      summary: Says whether a run could start now. The status is 503 if not.
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Readiness'
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
      security: []
  /preview/{ticket}/{path}:
    get:
      summary: Serves a file of a previewed site, to a sandboxed frame only.
      parameters:
      - name: ticket
        in: path
        required: true
        schema:
          type: string
      - name: path
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: OK
          content:
            '*/*': {}
        default:
          description: A refusal or a failure
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ErrorBody'
      security: []
components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
    cookie:
      type: apiKey
      in: cookie
      name: kongming60000
      description: Its name ends in the server's port.
    key:
      type: apiKey
      in: header
      name: X-Kongming-Key
    keyInQuery:
      type: apiKey
      in: query
      name: key
  schemas:
    AppEntry:
      type: object
      properties:
        url:
          type: string
          description: It works once, within a minute.
      required:
      - url
    AppRequest:
      type: object
      properties:
        port:
          type: integer
          minimum: 0
          maximum: 65535
        path:
          type:
          - string
          - 'null'
          description: The page to open, with its query. It is `/` by default.
      required:
      - port
    AttemptReport:
      type: object
      properties:
        preset_id:
          type: string
        session_id:
          anyOf:
          - $ref: '#/components/schemas/SessionId'
          - type: 'null'
        status:
          $ref: '#/components/schemas/RunStatus'
        error:
          type:
          - string
          - 'null'
        receipt:
          anyOf:
          - $ref: '#/components/schemas/Receipt'
          - type: 'null'
        chosen:
          type: boolean
      required:
      - preset_id
      - session_id
      - status
      - error
      - receipt
      - chosen
      description: How one of several attempts at a task ended.
    Budget:
      type: object
      properties:
        cost:
          type: number
        tokens:
          type: integer
          minimum: 0
        max_cost:
          type:
          - number
          - 'null'
        max_tokens:
          type:
          - integer
          - 'null'
          minimum: 0
        disk:
          anyOf:
          - $ref: '#/components/schemas/DiskUse'
          - type: 'null'
          description: Only a running server measures it, and only if there is a quota.
      required:
      - cost
      - tokens
      - max_cost
      - max_tokens
      description: What a member has spent today, and the daily limits. A limit that is not set means no limit.
    ChangedFile:
      type: object
      properties:
        path:
          type: string
        added:
          type: integer
          minimum: 0
        removed:
          type: integer
          minimum: 0
      required:
      - path
      - added
      - removed
      description: Both counts are 0 for a file that is not text.
    CheckFailure:
      type: object
      properties:
        passed_before:
          type:
          - boolean
          - 'null'
          description: Whether the check passed on the files as they were before the run, if that is known.
        tests:
          type: array
          items:
            type: string
          description: The tests that the check's output names as failing.
        newly_failing:
          type: array
          items:
            type: string
          description: Those of them that are known not to have failed before the run.
        failed_before:
          type: array
          items:
            type: string
          description: Those of them that are known to have failed before the run.
        failed_differently:
          type: boolean
          description: Whether the check failed before the run too, but with other tests or other errors.
      required:
      - passed_before
      - tests
      - newly_failing
      - failed_before
      - failed_differently
    CheckReport:
      type: object
      properties:
        command:
          type:
          - string
          - 'null'
        status:
          oneOf:
          - type: string
            enum:
            - passed
            - failed
            - not_run
          - type: string
            const: none
            description: The project has no check, or it is turned off.
        reason:
          anyOf:
          - oneOf:
            - type: string
              enum:
              - only_prose
              - needs_approval
              - missing_program
              - no_tests
              - timed_out
            - type: string
              const: not_found
              description: Code was changed, and the project's files show no check.
            - type: string
              const: interrupted
              description: The run ended before the check could run or finish.
            - type: string
              const: refused
              description: The user said no, now or earlier in the session.
            - type: string
              const: denied
              description: A rule, a hook or the choice of tools forbids it.
            - type: string
              const: too_slow
              description: It timed out in an earlier run of the session.
            description: Why the check has no result of its own.
          - type: 'null'
        failure:
          anyOf:
          - $ref: '#/components/schemas/CheckFailure'
          - type: 'null'
      required:
      - command
      - status
      description: What the project's check says of the files as the run left them.
    ChildName:
      type: object
      properties:
        id:
          type: integer
          minimum: 0
        name:
          type: string
      required:
      - id
      - name
    ChildState:
      type: object
      properties:
        id:
          type: integer
          minimum: 0
          description: Counts the children of this process, from 1.
        parent_id:
          type:
          - integer
          - 'null'
          minimum: 0
        session_id:
          $ref: '#/components/schemas/SessionId'
        name:
          type: string
        state:
          type: string
          enum:
          - waiting
          - running
          - done
          - failed
          - cancelled
        step:
          type: integer
          minimum: 0
          description: Its model's answers so far.
        tokens:
          type: integer
          minimum: 0
        doing:
          type: string
          description: Its latest call, or why it failed.
      required:
      - id
      - parent_id
      - session_id
      - name
      - state
      - step
      - tokens
      - doing
    Choices:
      type: object
      properties:
        preset:
          type:
          - string
          - 'null'
        effort:
          type:
          - string
          - 'null'
          enum:
          - none
          - low
          - medium
          - high
          - max
          - null
        backend:
          type:
          - string
          - 'null'
          description: '`claude`, `codex`, or `kongming` for neither.'
        approval:
          type:
          - string
          - 'null'
          enum:
          - interactive
          - accept_edits
          - llm
          - auto_allow
          - auto_deny
          - plan
          - null
        folder:
          type:
          - string
          - 'null'
      description: '`None` leaves it to the settings.'
    CreatedThread:
      type: object
      properties:
        id:
          $ref: '#/components/schemas/SessionId'
      required:
      - id
    Credentials:
      anyOf:
      - type: object
        properties:
          token:
            type: string
        required:
        - token
      - type: object
        properties:
          pairing_code:
            type: string
        required:
        - pairing_code
      - $ref: '#/components/schemas/Password'
    CurrentLogin:
      type: object
      properties:
        name:
          type:
          - string
          - 'null'
          description: The account's name, or null if the server has no team.
        team:
          type: boolean
        can_pair:
          type: boolean
      required:
      - name
      - team
      - can_pair
    Decider:
      oneOf:
      - type: string
        enum:
        - gate
        - person
      - type: string
        const: nobody
        description: The gate wanted to ask the user, and nobody was there.
    Denial:
      type: object
      properties:
        tool:
          type: string
        summary:
          type: string
        by:
          $ref: '#/components/schemas/Decider'
        reason:
          type: string
        rules:
          type: array
          items:
            type: string
          description: The rules that refused it or, if nobody was there, those that would let it pass.
        needs:
          oneOf:
          - type: string
            const: ordinary
            description: A mode or a rule can.
          - type: string
            const: unconfined
            description: 'It would leave the sandbox: a person, or a rule that they saved for that.'
          - type: string
            const: person
            description: DangerGuard insists on a person, every time.
          description: What it takes to let a call pass.
      required:
      - tool
      - summary
      - by
      - reason
      - rules
      - needs
    Device:
      type: object
      properties:
        id:
          type: string
        label:
          type: string
        is_paired:
          type: boolean
        created_ms:
          type: integer
        seen_ms:
          type: integer
        is_current:
          type: boolean
      required:
      - id
      - label
      - is_paired
      - created_ms
      - seen_ms
      - is_current
    DiskUse:
      type: object
      properties:
        bytes:
          type: integer
          minimum: 0
        max_mib:
          type: integer
          minimum: 0
      required:
      - bytes
      - max_mib
    Done:
      type: object
      description: The request succeeded, and there is nothing more to say.
    Edit:
      type: object
      properties:
        text:
          type: string
        was:
          type:
          - string
          - 'null'
          description: The text that was edited, or null for a new file. If the file has changed since, the status is 409.
      required:
      - text
      description: The new text of a file.
    Effect:
      oneOf:
      - type: object
        properties:
          type:
            type: string
            const: text
          text:
            type: string
        required:
        - type
        - text
      - type: object
        properties:
          type:
            type: string
            const: markdown
          text:
            type: string
        required:
        - type
        - text
      - type: object
        properties:
          type:
            type: string
            const: copy
          text:
            type: string
        required:
        - type
        - text
      - type: object
        properties:
          type:
            type: string
            const: diffs
          diffs:
            type: array
            items:
              type: array
              prefixItems:
              - type: string
              - type: string
              minItems: 2
              maxItems: 2
        required:
        - type
        - diffs
        description: Each file and its unified diff.
      - type: object
        properties:
          type:
            type: string
            const: menu
          text:
            type: string
          items:
            type: array
            items:
              $ref: '#/components/schemas/MenuItem'
        required:
        - type
        - text
        - items
      - type: object
        properties:
          type:
            type: string
            const: draft
          text:
            type: string
          draft:
            type: string
        required:
        - type
        - text
        - draft
        description: A message was taken back. `draft` is its text, to give back to the user.
      - type: object
        properties:
          type:
            type: string
            const: error
          text:
            type: string
          draft:
            type:
            - string
            - 'null'
        required:
        - type
        - text
        - draft
        description: A line failed. If it was not stored, `draft` is its text, to give back to the user.
      description: What a command has to show, or why a line failed.
    ErrorBody:
      type: object
      properties:
        error:
          type: string
      required:
      - error
      description: A refusal or a failure.
    Exit:
      oneOf:
      - type: string
        enum:
        - timed_out
      - type: object
        properties:
          code:
            type: integer
        required:
        - code
        additionalProperties: false
      - type: object
        properties:
          signal:
            type: integer
        required:
        - signal
        additionalProperties: false
      - type: string
        const: stopped
        description: The user, or kongming itself, ended it.
    FileEntry:
      type: object
      properties:
        name:
          type: string
        is_folder:
          type: boolean
        bytes:
          type: integer
          minimum: 0
        modified_ms:
          type: integer
      required:
      - name
      - is_folder
      - bytes
      - modified_ms
    FileState:
      type: string
      enum:
      - current
      - changed
      - missing
      description: How a file compares with what it was when it was indexed.
    FileText:
      type: object
      properties:
        text:
          type: string
      required:
      - text
    Finding:
      type: object
      properties:
        evidence:
          type: array
          items:
            type: string
      required:
      - evidence
      additionalProperties: true
    FolderListing:
      type: object
      properties:
        entries:
          type: array
          items:
            $ref: '#/components/schemas/FileEntry'
        is_cut:
          type: boolean
          description: Whether the folder has more entries than are listed.
      required:
      - entries
      - is_cut
    HostEvent:
      oneOf:
      - type: object
        properties:
          kind:
            type: string
            const: command
          payload:
            type: object
            properties:
              text:
                type: string
            required:
            - text
        required:
        - kind
        - payload
        description: A slash command that the user typed.
      - type: object
        properties:
          kind:
            type: string
            const: effect
          payload:
            $ref: '#/components/schemas/Effect'
        required:
        - kind
        - payload
      - type: object
        properties:
          kind:
            type: string
            const: thread.state
          payload:
            $ref: '#/components/schemas/ThreadState'
        required:
        - kind
        - payload
      - type: object
        properties:
          kind:
            type: string
            const: thread.moved
          payload:
            type: object
            properties:
              id:
                $ref: '#/components/schemas/SessionId'
            required:
            - id
        required:
        - kind
        - payload
        description: A command has opened the thread with this id.
      - type: object
        properties:
          kind:
            type: string
            const: resync
          payload:
            type: object
        required:
        - kind
        - payload
        description: The reader has missed events, and has to load the thread again.
      description: The events of a thread that are not a run's own.
    IndexReport:
      type: object
      properties:
        tally:
          $ref: '#/components/schemas/IndexTally'
        warnings:
          type: array
          items:
            type: string
      required:
      - tally
      - warnings
    IndexRequest:
      type: object
      properties:
        paths:
          type: array
          items:
            type: string
      required:
      - paths
    IndexTally:
      type: object
      properties:
        added:
          type: integer
          minimum: 0
        updated:
          type: integer
          minimum: 0
        unchanged:
          type: integer
          minimum: 0
        removed:
          type: integer
          minimum: 0
        failed:
          type: integer
          minimum: 0
        passages:
          type: integer
          minimum: 0
        embedded:
          type: integer
          minimum: 0
      required:
      - added
      - updated
      - unchanged
      - removed
      - failed
      - passages
      - embedded
      description: All but `passages` and `embedded` are counts of files.
    IndexedFile:
      type: object
      properties:
        path:
          type: string
        passages:
          type: integer
          minimum: 0
        embedded:
          type: integer
          minimum: 0
        state:
          $ref: '#/components/schemas/FileState'
        error:
          type:
          - string
          - 'null'
          description: Why the file could not be read.
      required:
      - path
      - passages
      - embedded
      - state
      - error
    Lesson:
      type: object
      properties:
        nutrient_id:
          type: string
        kind:
          type: string
          description: One of `memory`, `workflow` and `error`.
        title:
          type: string
        content:
          type: string
        confidence:
          type: number
        evidence:
          type: string
          description: The words from the conversation that support the lesson.
        source_session_id:
          type: string
        status:
          type: string
          description: What the user has decided, or `open`.
        is_open:
          type: boolean
          description: Whether the lesson still waits for a decision.
      required:
      - nutrient_id
      - kind
      - title
      - content
      - confidence
      - evidence
      - source_session_id
      - status
      - is_open
      additionalProperties: true
    LessonDecided:
      type: object
      properties:
        text:
          type: string
          description: Tells the user what was done.
      required:
      - text
    ListedCommand:
      type: object
      properties:
        name:
          type: string
        arguments:
          type: string
        help:
          type: string
      required:
      - name
      - arguments
      - help
    ListedKey:
      type: object
      properties:
        name:
          type: string
        provider:
          type: string
        is_set:
          type: boolean
      required:
      - name
      - provider
      - is_set
    ListedPreset:
      type: object
      properties:
        id:
          type: string
        model:
          type: string
      required:
      - id
      - model
    ListedSkill:
      type: object
      properties:
        name:
          type: string
        description:
          type: string
        source:
          type: string
          enum:
          - built-in
          - base
          - home
          - project
      required:
      - name
      - description
      - source
    ListedTask:
      type: object
      properties:
        task_id:
          type: string
        name:
          type: string
        next_run_at:
          type:
          - string
          - 'null'
        last_run_at:
          type:
          - string
          - 'null'
        lifecycle:
          type: string
          enum:
          - scheduled
          - paused
          - disabled
          - exhausted
          - deleted
        when:
          type: string
        unfinished:
          type:
          - string
          - 'null'
          enum:
          - running
          - completed
          - silent
          - skipped
          - failed
          - inactivity_timeout
          - abandoned
          - cancelled
          - null
          description: The status of the last run of a task that has no more ahead, unless that run went well.
      required:
      - task_id
      - name
      - next_run_at
      - last_run_at
      - lifecycle
      - when
      - unfinished
    ListedThread:
      type: object
      properties:
        id:
          $ref: '#/components/schemas/SessionId'
        title:
          type: string
        folder:
          type: string
        updated_ms:
          type: integer
          minimum: 0
        busy:
          type: boolean
      required:
      - id
      - title
      - folder
      - updated_ms
      - busy
    LoginKey:
      type: object
      properties:
        key:
          type: string
          description: Every later request has to send this together with the cookie.
      required:
      - key
    MarkdownTexts:
      type: object
      properties:
        texts:
          type: array
          items:
            type: string
      required:
      - texts
    MenuItem:
      type: object
      properties:
        line:
          type: string
          description: The line that chooses this item.
        label:
          type: string
        detail:
          type: string
        preview:
          type:
          - string
          - 'null'
      required:
      - line
      - label
      - detail
      - preview
    NewKey:
      type: object
      properties:
        key:
          type:
          - string
          - 'null'
          description: Null removes the key.
    NewMessage:
      type: object
      properties:
        text:
          type: string
        id:
          type:
          - string
          - 'null'
          description: Any text that the sender chooses. A message with the id of one of the thread's last 20 is not taken again.
      required:
      - text
    NewTask:
      type: object
      properties:
        when:
          type: string
        prompt:
          type: string
        name:
          type:
          - string
          - 'null'
        preset:
          type:
          - string
          - 'null'
        timezone:
          type:
          - string
          - 'null'
        approval:
          type:
          - string
          - 'null'
          enum:
          - fail_closed
          - trust
          - null
          description: With `trust`, it may change files and run commands in the sandbox without asking.
      required:
      - when
      - prompt
    NotLoggedIn:
      type: object
      properties:
        error:
          type: string
        team:
          type: boolean
        sign_up:
          type: boolean
      required:
      - error
      - team
      - sign_up
      description: Tells a caller who is not logged in which ways of logging in there are.
    Outcome:
      type: object
      properties:
        status:
          $ref: '#/components/schemas/RunStatus'
        text:
          type: string
          description: The last answer.
        session_id:
          anyOf:
          - $ref: '#/components/schemas/SessionId'
          - type: 'null'
        turns:
          type: integer
          minimum: 0
        usage:
          $ref: '#/components/schemas/Usage'
        cost:
          type:
          - number
          - 'null'
        currency:
          type:
          - string
          - 'null'
        denied:
          type: array
          items:
            $ref: '#/components/schemas/Denial'
        receipt:
          anyOf:
          - $ref: '#/components/schemas/Receipt'
          - type: 'null'
          description: '`None` if no file was changed.'
        attempts:
          type: array
          items:
            $ref: '#/components/schemas/AttemptReport'
        stopped_jobs:
          type: array
          items:
            type: string
          description: The commands of the background jobs that were stopped because the run ended.
        is_transient:
          type: boolean
          description: Whether it failed because the provider was down or busy, so that the same run may pass later.
        error:
          type:
          - string
          - 'null'
      required:
      - status
      - text
      - session_id
      - turns
      - usage
      - cost
      - currency
      - denied
      - receipt
      - error
    Overview:
      type: object
      properties:
        version:
          type: string
        folder:
          type: string
        preset:
          type: string
        presets:
          type: array
          items:
            $ref: '#/components/schemas/ListedPreset'
        efforts:
          type: array
          items:
            type: string
        backends:
          type: array
          items:
            type: string
        approval:
          type: string
          enum:
          - interactive
          - accept_edits
          - llm
          - auto_allow
          - auto_deny
          - plan
        approvals:
          type: array
          items:
            type: string
        commands:
          type: array
          items:
            $ref: '#/components/schemas/ListedCommand'
        unready:
          type:
          - string
          - 'null'
          description: Why no run could start now, or null if one could.
        max_upload_mib:
          type: integer
          minimum: 0
      required:
      - version
      - folder
      - preset
      - presets
      - efforts
      - backends
      - approval
      - approvals
      - commands
      - unready
      - max_upload_mib
    OwnText:
      type: object
      properties:
        text:
          type: string
        path:
          type: string
      required:
      - text
      - path
    Pairing:
      type: object
      properties:
        url:
          type: string
        qr_svg:
          type: string
        seconds:
          type: integer
          minimum: 0
          description: How long the link is valid.
      required:
      - url
      - qr_svg
      - seconds
    Passage:
      type: object
      properties:
        path:
          type: string
        place:
          type:
          - string
          - 'null'
        heading:
          type: string
        text:
          type: string
        state:
          $ref: '#/components/schemas/FileState'
        source:
          type: string
          description: Where the passage is, such as `a.pdf, page 3, Terms > Delay`.
      required:
      - path
      - place
      - heading
      - text
      - state
      - source
    Password:
      type: object
      properties:
        name:
          type: string
        password:
          type: string
      required:
      - name
      - password
    PasswordChange:
      type: object
      properties:
        old:
          type: string
        new:
          type: string
      required:
      - old
      - new
    PlanStep:
      type: object
      properties:
        text:
          type: string
        state:
          type: string
          enum:
          - pending
          - active
          - done
      required:
      - text
      - state
    Preview:
      type: object
      properties:
        url:
          type: string
      required:
      - url
    PreviewRequest:
      type: object
      properties:
        path:
          type: string
      required:
      - path
    Question:
      type: object
      properties:
        id:
          type: string
        thread:
          $ref: '#/components/schemas/SessionId'
        title:
          type: string
          description: What the run is about.
        folder:
          type: string
          description: The folder that the run works in.
        at_ms:
          type: integer
          minimum: 0
      required:
      - id
      - thread
      - title
      - folder
      - at_ms
      oneOf:
      - type: object
        properties:
          type:
            type: string
            const: approval
          call_id:
            type: string
          tool:
            type: string
          summary:
            type: string
          diff:
            type:
            - string
            - 'null'
          reason:
            type: string
          needs:
            oneOf:
            - type: string
              const: ordinary
              description: A mode or a rule can.
            - type: string
              const: unconfined
              description: 'It would leave the sandbox: a person, or a rule that they saved for that.'
            - type: string
              const: person
              description: DangerGuard insists on a person, every time.
            description: What it takes to let a call pass.
          rules:
            type: array
            items:
              type: string
          offers_all_commands:
            type: boolean
            description: Whether it can be answered with [`Reply::AllCommands`].
          child:
            anyOf:
            - $ref: '#/components/schemas/ChildName'
            - type: 'null'
            description: The sub-agent that wants to make the call, if it is not the main agent.
        required:
        - type
        - call_id
        - tool
        - summary
        - diff
        - reason
        - needs
        - rules
        - offers_all_commands
        description: '`rules` is what answering "always" would save; it cannot be answered so if there are none.'
      - type: object
        properties:
          type:
            type: string
            const: choice
          prompt:
            type: string
          options:
            type: array
            items:
              type: string
        required:
        - type
        - prompt
        - options
    QuestionEvent:
      type: object
      properties:
        kind:
          $ref: '#/components/schemas/QuestionKind'
        payload:
          $ref: '#/components/schemas/QuestionPayload'
        run_id:
          type: string
        turn:
          type: integer
          minimum: 0
        timestamp_ms:
          type: integer
          minimum: 0
      required:
      - kind
      - payload
      - run_id
      - turn
      - timestamp_ms
      description: A run asks the user something.
    QuestionKind:
      type: string
      enum:
      - question
    QuestionPayload:
      type: object
      properties:
        id:
          type: string
          description: The id that the question has in `/api/questions`.
      required:
      - id
      oneOf:
      - type: object
        properties:
          type:
            type: string
            const: approval
          call_id:
            type: string
          tool:
            type: string
          summary:
            type: string
          diff:
            type:
            - string
            - 'null'
          reason:
            type: string
          needs:
            oneOf:
            - type: string
              const: ordinary
              description: A mode or a rule can.
            - type: string
              const: unconfined
              description: 'It would leave the sandbox: a person, or a rule that they saved for that.'
            - type: string
              const: person
              description: DangerGuard insists on a person, every time.
            description: What it takes to let a call pass.
          rules:
            type: array
            items:
              type: string
          offers_all_commands:
            type: boolean
            description: Whether it can be answered with [`Reply::AllCommands`].
          child:
            anyOf:
            - $ref: '#/components/schemas/ChildName'
            - type: 'null'
            description: The sub-agent that wants to make the call, if it is not the main agent.
        required:
        - type
        - call_id
        - tool
        - summary
        - diff
        - reason
        - needs
        - rules
        - offers_all_commands
        description: '`rules` is what answering "always" would save; it cannot be answered so if there are none.'
      - type: object
        properties:
          type:
            type: string
            const: choice
          prompt:
            type: string
          options:
            type: array
            items:
              type: string
        required:
        - type
        - prompt
        - options
    Readiness:
      type: object
      properties:
        ready:
          type: boolean
      required:
      - ready
    Receipt:
      type: object
      properties:
        files:
          type: array
          items:
            $ref: '#/components/schemas/ChangedFile'
        more_files:
          type: integer
          minimum: 0
          description: How many more files were changed than `files` lists.
        check:
          $ref: '#/components/schemas/CheckReport'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Weakening'
        hosts:
          type: array
          items:
            type: string
          description: The hosts that sandboxed commands were allowed to reach.
      required:
      - files
      - more_files
      - check
      - warnings
      - hosts
    Refusal:
      type: object
      properties:
        by:
          $ref: '#/components/schemas/Decider'
        reason:
          type: string
        note:
          type:
          - string
          - 'null'
          description: What the user wrote as they refused.
      required:
      - by
      - reason
    RemovedFiles:
      type: object
      properties:
        removed:
          type: integer
          minimum: 0
      required:
      - removed
    RemovedSkill:
      type: object
      properties:
        kept:
          type: string
          description: The folder that has its files now.
      required:
      - kept
    RenderedTexts:
      type: object
      properties:
        html:
          type: array
          items:
            type: string
      required:
      - html
    Reply:
      oneOf:
      - type: string
        enum:
        - 'yes'
      - type: object
        properties:
          always:
            description: How long an answer holds.
            type: string
            enum:
            - thread
            - project
        required:
        - always
        additionalProperties: false
      - type: object
        properties:
          all_commands:
            description: How long an answer holds.
            type: string
            enum:
            - thread
            - project
        required:
        - all_commands
        additionalProperties: false
        description: This command and every later ordinary one run in the sandbox, unasked.
      - type: object
        properties:
          'no':
            type: object
            properties:
              note:
                type:
                - string
                - 'null'
        required:
        - 'no'
        additionalProperties: false
      - type: object
        properties:
          text:
            type: string
        required:
        - text
        additionalProperties: false
        description: An option of a choice, or the person's own words.
    ReplyRequest:
      type: object
      properties:
        reply:
          $ref: '#/components/schemas/Reply'
          description: |-
            An approval takes `yes` or `no`, `always` if it has rules, and `all_commands` for the thread if it offers that.
            A choice takes `text` or `no`.
      required:
      - reply
    Results:
      type: object
      properties:
        unread:
          type: array
          items:
            $ref: '#/components/schemas/TaskRun'
        read:
          type: array
          items:
            $ref: '#/components/schemas/TaskRun'
      required:
      - unread
      - read
    ReturnedLines:
      type: object
      properties:
        lines:
          type: array
          items:
            type: string
      required:
      - lines
    RunEvent:
      type: object
      oneOf:
      - type: object
        properties:
          kind:
            type: string
            const: run.start
          payload:
            type: object
            properties:
              session_id:
                $ref: '#/components/schemas/SessionId'
              preset_id:
                type: string
            required:
            - session_id
            - preset_id
        required:
        - kind
        - payload
      - type: object
        properties:
          kind:
            type: string
            const: user.message
          payload:
            type: object
            properties:
              text:
                type: string
            required:
            - text
        required:
        - kind
        - payload
        description: A person's message has entered the conversation.
      - type: object
        properties:
          kind:
            type: string
            const: turn.start
          payload:
            type: object
            properties:
              next_seq:
                type: integer
                minimum: 0
            required:
            - next_seq
        required:
        - kind
        - payload
        description: All that came before is in the session's entries below `next_seq`.
      - type: object
        properties:
          kind:
            type: string
            const: content.delta
          payload:
            type: object
            properties:
              text:
                type: string
            required:
            - text
        required:
        - kind
        - payload
      - type: object
        properties:
          kind:
            type: string
            const: reasoning.delta
          payload:
            type: object
            properties:
              text:
                type: string
            required:
            - text
        required:
        - kind
        - payload
      - type: object
        properties:
          kind:
            type: string
            const: content.reset
          payload:
            type: object
        required:
        - kind
        - payload
        description: This turn's text so far is void.
      - type: object
        properties:
          kind:
            type: string
            const: llm.retry
          payload:
            type: object
            properties:
              attempt:
                type: integer
                minimum: 0
              max_retries:
                type: integer
                minimum: 0
              delay_ms:
                type: integer
                minimum: 0
              reason:
                type: string
            required:
            - attempt
            - max_retries
            - delay_ms
            - reason
        required:
        - kind
        - payload
      - type: object
        properties:
          kind:
            type: string
            const: llm.response
          payload:
            type: object
            properties:
              text:
                type: string
              cut_off:
                type: boolean
            required:
            - text
            - cut_off
        required:
        - kind
        - payload
      - type: object
        properties:
          kind:
            type: string
            const: usage
          payload:
            $ref: '#/components/schemas/Spend'
        required:
        - kind
        - payload
      - type: object
        properties:
          kind:
            type: string
            const: approval.decision
          payload:
            type: object
            properties:
              call_id:
                type: string
              tool:
                type: string
              summary:
                type: string
              allowed:
                type: boolean
              by:
                $ref: '#/components/schemas/Decider'
              reason:
                type: string
              rules:
                type: array
                items:
                  type: string
              sandboxed:
                type: boolean
            required:
            - call_id
            - tool
            - summary
            - allowed
            - by
            - reason
            - rules
            - sandboxed
        required:
        - kind
        - payload
      - type: object
        properties:
          kind:
            type: string
            const: tool.call.repaired
          payload:
            type: object
            properties:
              call_id:
                type: string
              tool:
                type: string
              slips:
                type: array
                items:
                  description: What was wrong with a call that has been repaired.
                  oneOf:
                  - type: string
                    enum:
                    - name
                  - description: It was written as text, or inside the reasoning.
                    type: string
                    const: markup
                  - description: Its arguments were almost JSON, or encoded twice.
                    type: string
                    const: json
                  - description: Its arguments were wrapped, or had other names or types.
                    type: string
                    const: arguments
            required:
            - call_id
            - tool
            - slips
        required:
        - kind
        - payload
        description: The model's call had these slips, and goes to the gate as it was meant.
      - type: object
        properties:
          kind:
            type: string
            const: tool.call.start
          payload:
            type: object
            properties:
              call_id:
                type: string
              tool:
                type: string
              summary:
                type: string
              arguments: true
              kind:
                description: The sort of work that a tool does. Hosts choose an icon and a layout by it.
                oneOf:
                - type: string
                  enum:
                  - read
                  - search
                  - edit
                  - execute
                  - fetch
                  - other
                - description: It only asks the user something, so it is safe to call again after a restart.
                  type: string
                  const: ask
              path:
                type:
                - string
                - 'null'
            required:
            - call_id
            - tool
            - summary
            - arguments
            - kind
            - path
        required:
        - kind
        - payload
        description: Sent for every call, also one that will be refused, and always followed by its end.
      - type: object
        properties:
          kind:
            type: string
            const: tool.call.progress
          payload:
            type: object
            properties:
              call_id:
                type: string
              text:
                type: string
            required:
            - call_id
            - text
        required:
        - kind
        - payload
      - type: object
        properties:
          kind:
            type: string
            const: tool.call.end
          payload:
            description: A tool fills in what it knows, and the Runner adds the kind, summary, path and duration.
            type: object
            properties:
              call_id:
                type: string
              tool:
                type: string
              text:
                type: string
              is_error:
                type: boolean
              kind:
                description: The sort of work that a tool does. Hosts choose an icon and a layout by it.
                oneOf:
                - type: string
                  enum:
                  - read
                  - search
                  - edit
                  - execute
                  - fetch
                  - other
                - description: It only asks the user something, so it is safe to call again after a restart.
                  type: string
                  const: ask
              summary:
                description: What a person needs to recognise the call, such as its path or its command.
                type: string
              duration_ms:
                type: integer
                minimum: 0
              path:
                description: The file or folder that the call read or wrote.
                type:
                - string
                - 'null'
              diff:
                description: The change to that file, as a unified diff without a header.
                type:
                - string
                - 'null'
              exit:
                description: How the command ended, if one ran.
                anyOf:
                - $ref: '#/components/schemas/Exit'
                - type: 'null'
              printed_nothing:
                description: Whether that command printed nothing.
                type: boolean
              refusal:
                description: Why the call did not run, if it was stopped before it started.
                anyOf:
                - $ref: '#/components/schemas/Refusal'
                - type: 'null'
              plan:
                description: The plan that the call showed the user.
                type:
                - array
                - 'null'
                items:
                  $ref: '#/components/schemas/PlanStep'
              report:
                anyOf:
                - $ref: '#/components/schemas/ToolReport'
                - type: 'null'
            required:
            - call_id
            - tool
            - text
            - is_error
            - kind
            - summary
            - duration_ms
            - diff
        required:
        - kind
        - payload
      - type: object
        properties:
          kind:
            type: string
            const: check.start
          payload:
            type: object
            properties:
              command:
                type: string
              purpose:
                description: Why kongming itself runs a command.
                oneOf:
                - description: The user typed it, to see its output.
                  type: string
                  const: user
                - description: It checks the workspace.
                  type: string
                  const: check
                - description: It runs in a scratch copy, on files as they were earlier.
                  type: string
                  const: copy
            required:
            - command
            - purpose
        required:
        - kind
        - payload
      - type: object
        properties:
          kind:
            type: string
            const: check.end
          payload:
            type: object
            properties:
              command:
                type: string
              purpose:
                description: Why kongming itself runs a command.
                oneOf:
                - description: The user typed it, to see its output.
                  type: string
                  const: user
                - description: It checks the workspace.
                  type: string
                  const: check
                - description: It runs in a scratch copy, on files as they were earlier.
                  type: string
                  const: copy
              passed:
                type: boolean
              text:
                type: string
              exit:
                anyOf:
                - $ref: '#/components/schemas/Exit'
                - type: 'null'
            required:
            - command
            - purpose
            - passed
            - text
            - exit
        required:
        - kind
        - payload
      - type: object
        properties:
          kind:
            type: string
            const: receipt
          payload:
            $ref: '#/components/schemas/Receipt'
        required:
        - kind
        - payload
        description: It comes just before the end of a run that has changed files.
      - type: object
        properties:
          kind:
            type: string
            const: compaction.start
          payload:
            type: object
        required:
        - kind
        - payload
      - type: object
        properties:
          kind:
            type: string
            const: compaction.end
          payload:
            type: object
            properties:
              tokens_before:
                type: integer
                minimum: 0
              tokens_after:
                type: integer
                minimum: 0
            required:
            - tokens_before
            - tokens_after
        required:
        - kind
        - payload
        description: The two are equal if it failed.
      - type: object
        properties:
          kind:
            type: string
            const: context.masked
          payload:
            type: object
            properties:
              tokens_before:
                type: integer
                minimum: 0
              tokens_after:
                type: integer
                minimum: 0
            required:
            - tokens_before
            - tokens_after
        required:
        - kind
        - payload
        description: Old tool output was left out of the conversation, to put off a summary.
      - type: object
        properties:
          kind:
            type: string
            const: plan.update
          payload:
            type: object
            properties:
              steps:
                type: array
                items:
                  $ref: '#/components/schemas/PlanStep'
            required:
            - steps
        required:
        - kind
        - payload
      - type: object
        properties:
          kind:
            type: string
            const: child.update
          payload:
            $ref: '#/components/schemas/ChildState'
        required:
        - kind
        - payload
      - type: object
        properties:
          kind:
            type: string
            const: warning
          payload:
            type: object
            properties:
              text:
                type: string
            required:
            - text
        required:
        - kind
        - payload
      - type: object
        properties:
          kind:
            type: string
            const: run.end
          payload:
            $ref: '#/components/schemas/Outcome'
        required:
        - kind
        - payload
      properties:
        run_id:
          type: string
        turn:
          type: integer
          minimum: 0
          description: The model answer that the event belongs to, from 1; 0 before the first.
        timestamp_ms:
          type: integer
          minimum: 0
      required:
      - run_id
      - turn
      - timestamp_ms
    RunStatus:
      oneOf:
      - type: string
        enum:
        - completed
        - failed
        - blocked
        - limit
        - cancelled
      - type: string
        const: unproven
        description: A clean receipt was required, and there is none.
    Scan:
      type: object
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/WorkItem'
        skipped:
          type: array
          items:
            type: string
          description: What could not be read.
        analysis:
          type:
          - string
          - 'null'
      required:
      - items
      - skipped
      - analysis
    SessionId:
      type: string
      description: Safe to use as a file name.
    SkillAuthor:
      type: string
      enum:
      - person
      - model
    SkillChange:
      oneOf:
      - type: object
        properties:
          action:
            type: string
            const: promote
          version:
            type:
            - integer
            - 'null'
            minimum: 0
          share:
            type:
            - integer
            - 'null'
            minimum: 0
            maximum: 255
            description: A percentage of sessions, 10 by default.
        required:
        - action
      - type: object
        properties:
          action:
            type: string
            const: rollback
        required:
        - action
      - type: object
        properties:
          action:
            type: string
            const: disable
          version:
            type: integer
            minimum: 0
        required:
        - action
        - version
      - type: object
        properties:
          action:
            type: string
            const: enable
          version:
            type: integer
            minimum: 0
        required:
        - action
        - version
    SkillDetails:
      type: object
      properties:
        name:
          type: string
        description:
          type: string
        source:
          type: string
          enum:
          - built-in
          - base
          - home
          - project
        history:
          anyOf:
          - $ref: '#/components/schemas/SkillHistory'
          - type: 'null'
          description: Null for a built-in skill.
        text:
          type: string
        is_editable:
          type: boolean
        gates:
          type: array
          items:
            type: string
      required:
      - name
      - description
      - source
      - history
      - text
      - is_editable
      - gates
    SkillDiff:
      type: object
      properties:
        from:
          type:
          - integer
          - 'null'
          minimum: 0
        to:
          type: integer
          minimum: 0
        diff:
          type: string
        gates:
          type: array
          items:
            $ref: '#/components/schemas/Verdict'
      required:
      - from
      - to
      - diff
      - gates
    SkillHistory:
      type: object
      properties:
        name:
          type: string
        serving:
          type: integer
          minimum: 0
        rollout:
          anyOf:
          - $ref: '#/components/schemas/SkillRollout'
          - type: 'null'
        bound:
          type:
          - integer
          - 'null'
          minimum: 0
          description: The version that this workspace is bound to.
        in_file:
          type: integer
          minimum: 0
          description: The version that `SKILL.md` holds.
        versions:
          type: array
          items:
            $ref: '#/components/schemas/SkillVersion'
      required:
      - name
      - serving
      - rollout
      - bound
      - in_file
      - versions
    SkillList:
      type: object
      properties:
        skills:
          type: array
          items:
            $ref: '#/components/schemas/ListedSkill'
        faults:
          type: array
          items:
            type: string
      required:
      - skills
      - faults
    SkillRollout:
      type: object
      properties:
        version:
          type: integer
          minimum: 0
        share:
          type: integer
          minimum: 0
          maximum: 255
          description: A percentage of sessions.
      required:
      - version
      - share
    SkillVersion:
      type: object
      properties:
        number:
          type: integer
          minimum: 0
        digest:
          type: string
        parent:
          type:
          - integer
          - 'null'
          minimum: 0
          description: The version that was serving when this one was made.
        author:
          $ref: '#/components/schemas/SkillAuthor'
        created_ms:
          type: integer
          minimum: 0
        state:
          type: string
          enum:
          - written
          - rejected
          - staged
          - promoted
          - rolled_back
        disabled:
          type: boolean
        gates:
          type: array
          items:
            $ref: '#/components/schemas/Verdict'
        notes:
          type: array
          items:
            type: string
        uses:
          type: integer
          minimum: 0
        errors:
          type: integer
          minimum: 0
      required:
      - number
      - digest
      - parent
      - author
      - created_ms
      - state
      - disabled
      - gates
      - notes
      - uses
      - errors
    Snapshot:
      type: object
      properties:
        id:
          $ref: '#/components/schemas/SessionId'
        state:
          $ref: '#/components/schemas/ThreadState'
        earlier:
          type: integer
          minimum: 0
          description: How many earlier events are left out of `events`.
        events:
          type: array
          items:
            $ref: '#/components/schemas/ThreadEvent'
        cursor:
          type: string
      required:
      - id
      - state
      - earlier
      - events
      - cursor
      description: A thread as it is now. The feed goes on from `cursor`.
    Spend:
      type: object
      properties:
        preset_id:
          type: string
        purpose:
          oneOf:
          - type: string
            enum:
            - chat
            - compaction
            - judge
            - review
            - children
            - images
            - embeddings
          - type: string
            const: vision
            description: Describing a picture for a model that cannot see it.
          - type: string
            const: search
            description: Searching the web through a model.
          description: Why a model was called.
        input_tokens:
          type: integer
          minimum: 0
        cached_tokens:
          type: integer
          minimum: 0
        cache_write_tokens:
          type: integer
          minimum: 0
        output_tokens:
          type: integer
          minimum: 0
        reasoning_tokens:
          type: integer
          minimum: 0
        cost:
          type:
          - number
          - 'null'
        currency:
          type:
          - string
          - 'null'
        latency_ms:
          type:
          - integer
          - 'null'
          minimum: 0
          description: From the request to the first word of its answer.
        duration_ms:
          type:
          - integer
          - 'null'
          minimum: 0
          description: From the request to the end of its answer.
      required:
      - preset_id
      - purpose
      - input_tokens
      - cached_tokens
      - cache_write_tokens
      - output_tokens
      - reasoning_tokens
      - cost
      - currency
      description: What one model call used.
    Tally:
      type: object
      properties:
        calls:
          type: integer
          minimum: 0
        input_tokens:
          type: integer
          minimum: 0
        cached_tokens:
          type: integer
          minimum: 0
        cache_write_tokens:
          type: integer
          minimum: 0
        output_tokens:
          type: integer
          minimum: 0
        reasoning_tokens:
          type: integer
          minimum: 0
        cost:
          type:
          - number
          - 'null'
          description: In `currency`, which is the first that was spent. `None` without prices.
        currency:
          type:
          - string
          - 'null'
        costs:
          type: object
          additionalProperties:
            type: number
          description: By currency.
        tokens_per_second:
          type:
          - integer
          - 'null'
          minimum: 0
          description: The output tokens for each second that was spent waiting for a model. `None` until that is a second in all.
      required:
      - calls
      - input_tokens
      - cached_tokens
      - cache_write_tokens
      - output_tokens
      - reasoning_tokens
      - cost
      - currency
      - costs
      - tokens_per_second
      description: The sum of some model calls.
    Task:
      type: object
      properties:
        next_runs:
          type: array
          items:
            type: string
        task_id:
          type: string
        name:
          type: string
        lifecycle:
          type: string
          enum:
          - scheduled
          - paused
          - disabled
          - exhausted
          - deleted
        trigger:
          $ref: '#/components/schemas/TaskTrigger'
        policy:
          type: object
          additionalProperties: true
        target:
          $ref: '#/components/schemas/TaskTarget'
        next_run_at:
          type:
          - string
          - 'null'
        last_run_at:
          type:
          - string
          - 'null'
        preset_id:
          type:
          - string
          - 'null'
        folder:
          type:
          - string
          - 'null'
          description: Null means the daemon's folder.
      required:
      - next_runs
      - task_id
      - name
      - lifecycle
      - trigger
      - policy
      - target
      - next_run_at
      - last_run_at
      - preset_id
      - folder
      additionalProperties: true
    TaskAction:
      type: string
      enum:
      - pause
      - resume
      - run_now
      - cancel
      - remove
    TaskEdit:
      type: object
      properties:
        when:
          type:
          - string
          - 'null'
        prompt:
          type:
          - string
          - 'null'
        name:
          type:
          - string
          - 'null'
        preset:
          type:
          - string
          - 'null'
        timezone:
          type:
          - string
          - 'null'
        approval:
          type:
          - string
          - 'null'
          enum:
          - fail_closed
          - trust
          - null
    TaskList:
      type: object
      properties:
        tasks:
          type: array
          items:
            $ref: '#/components/schemas/ListedTask'
        warnings:
          type: array
          items:
            type: string
      required:
      - tasks
      - warnings
    TaskRun:
      type: object
      properties:
        run_id:
          type: string
        task_id:
          type: string
        name:
          type: string
        status:
          type: string
          enum:
          - running
          - completed
          - silent
          - skipped
          - failed
          - inactivity_timeout
          - abandoned
          - cancelled
        scheduled_for:
          type:
          - string
          - 'null'
        started_at:
          type:
          - string
          - 'null'
        finished_at:
          type:
          - string
          - 'null'
        session_id:
          type:
          - string
          - 'null'
        final_message_excerpt:
          type:
          - string
          - 'null'
        error_message:
          type:
          - string
          - 'null'
      required:
      - run_id
      - task_id
      - name
      - status
      - scheduled_for
      - started_at
      - finished_at
      - session_id
      - final_message_excerpt
      - error_message
      additionalProperties: true
    TaskTarget:
      type: object
      properties:
        input_text:
          type: string
      required:
      - input_text
      additionalProperties: true
    TaskTrigger:
      type: object
      properties:
        trigger_type:
          type: string
          enum:
          - once
          - seconds
          - interval
          - cron
        expr:
          type: string
        timezone:
          type:
          - string
          - 'null'
          description: Null means the system's time zone.
      required:
      - trigger_type
      - expr
      - timezone
      additionalProperties: true
    TaskWithRuns:
      type: object
      properties:
        task:
          $ref: '#/components/schemas/Task'
        runs:
          type: array
          items:
            $ref: '#/components/schemas/TaskRun'
      required:
      - task
      - runs
    TextSaved:
      type: object
      properties:
        warnings:
          type: array
          items:
            type: string
        after_restart:
          type: array
          items:
            type: string
          description: The changed settings that take effect only when the server is restarted.
      required:
      - warnings
      - after_restart
    ThreadEvent:
      anyOf:
      - $ref: '#/components/schemas/RunEvent'
      - $ref: '#/components/schemas/QuestionEvent'
      - $ref: '#/components/schemas/HostEvent'
      description: One of the events in the `jsonl` output of `kongming run`, or one that the server adds.
    ThreadState:
      type: object
      properties:
        busy:
          type: boolean
        waiting:
          type: array
          items:
            type: string
          description: The lines that the agent has not seen yet.
        choices:
          $ref: '#/components/schemas/Choices'
        error:
          type:
          - string
          - 'null'
          description: Why the last line failed.
        context_percent:
          type:
          - integer
          - 'null'
          minimum: 0
        cost:
          type:
          - string
          - 'null'
      required:
      - busy
      - waiting
      - choices
      - error
      - context_percent
      - cost
    ToolReport:
      type: object
      properties:
        markdown:
          type: string
        data:
          description: Facts whose shape the tool documents.
      required:
      - markdown
      - data
      description: A result that people and programs get in another form than the model does.
    Upload:
      type: object
      properties:
        mention:
          type: string
          description: What to add to a message in order to mention the file.
        path:
          type: string
      required:
      - mention
      - path
    Usage:
      type: object
      properties:
        input_tokens:
          type: integer
          minimum: 0
        cached_tokens:
          type: integer
          minimum: 0
        cache_write_tokens:
          type: integer
          minimum: 0
        output_tokens:
          type: integer
          minimum: 0
        reasoning_tokens:
          type: integer
          minimum: 0
      required:
      - input_tokens
      - cached_tokens
      - cache_write_tokens
      - output_tokens
      - reasoning_tokens
      description: '`input_tokens` is the whole prompt, cached part included; `output_tokens` includes reasoning.'
    UsageReport:
      type: object
      properties:
        calls:
          type: integer
          minimum: 0
        input_tokens:
          type: integer
          minimum: 0
        cached_tokens:
          type: integer
          minimum: 0
        cache_write_tokens:
          type: integer
          minimum: 0
        output_tokens:
          type: integer
          minimum: 0
        reasoning_tokens:
          type: integer
          minimum: 0
        cost:
          type:
          - number
          - 'null'
          description: In `currency`, which is the first that was spent. `None` without prices.
        currency:
          type:
          - string
          - 'null'
        costs:
          type: object
          additionalProperties:
            type: number
          description: By currency.
        tokens_per_second:
          type:
          - integer
          - 'null'
          minimum: 0
          description: The output tokens for each second that was spent waiting for a model. `None` until that is a second in all.
        by:
          type: object
          additionalProperties: false
          properties:
            day:
              type: object
              additionalProperties:
                $ref: '#/components/schemas/Tally'
            model:
              type: object
              additionalProperties:
                $ref: '#/components/schemas/Tally'
            purpose:
              type: object
              additionalProperties:
                $ref: '#/components/schemas/Tally'
            session:
              type: object
              additionalProperties:
                $ref: '#/components/schemas/Tally'
          description: The same usage, grouped by day, model, purpose and session.
      required:
      - calls
      - input_tokens
      - cached_tokens
      - cache_write_tokens
      - output_tokens
      - reasoning_tokens
      - cost
      - currency
      - costs
      - tokens_per_second
      - by
      description: The sum of some model calls.
    Verdict:
      type: object
      properties:
        gate:
          type: string
        passed:
          type: boolean
        detail:
          type: string
      required:
      - gate
      - passed
      - detail
    Weakening:
      type: object
      properties:
        kind:
          type: string
          enum:
          - test_deleted
          - test_skipped
          - assertion_removed
          - check_changed
        path:
          type: string
        tests:
          type: array
          items:
            type: string
          description: The tests that it concerns, where their names are known.
      required:
      - kind
      - path
      - tests
      description: A change that makes a passing check mean less.
    WorkItem:
      type: object
      properties:
        id:
          type: string
        title:
          type: string
        status:
          $ref: '#/components/schemas/WorkItemStatus'
        priority:
          type: string
          description: One of `high`, `medium` and `low`.
        threadIds:
          type: array
          items:
            type: string
        projectPaths:
          type: array
          items:
            type: string
        nextActions:
          type: array
          items:
            type: string
        finding:
          $ref: '#/components/schemas/Finding'
      required:
      - id
      - title
      - status
      - priority
      - threadIds
      - projectPaths
      - nextActions
      - finding
      additionalProperties: true
    WorkItemStatus:
      type: string
      enum:
      - blocked
      - active
      - dismissed
      - closed
    WorkflowList:
      type: object
      properties:
        modes:
          type: array
          items:
            $ref: '#/components/schemas/WorkflowMode'
        runs:
          type: array
          items:
            $ref: '#/components/schemas/WorkflowRun'
      required:
      - modes
      - runs
    WorkflowMode:
      type: object
      properties:
        name:
          type: string
        description:
          type: string
      required:
      - name
      - description
    WorkflowReport:
      type: object
      properties:
        workflow_id:
          type: string
        mode:
          type: string
        status:
          oneOf:
          - type: string
            enum:
            - running
            - completed
            - partial
            - failed
            - cancelled
          - type: string
            const: interrupted
            description: Its process died.
        dir:
          type: string
        created_ms:
          type: integer
          minimum: 0
        workspace:
          type: string
        result:
          description: An object whose shape depends on the mode, or null if the run has no result yet.
        report:
          type: string
        task:
          description: What the run was asked to do, in the form that its mode takes.
          readOnly: true
        steps:
          type: array
          items:
            $ref: '#/components/schemas/WorkflowStep'
          readOnly: true
      required:
      - workflow_id
      - mode
      - status
      - dir
      - created_ms
      - workspace
      - result
      - report
      - task
      - steps
    WorkflowRun:
      type: object
      properties:
        workflow_id:
          type: string
        mode:
          type: string
        status:
          oneOf:
          - type: string
            enum:
            - running
            - completed
            - partial
            - failed
            - cancelled
          - type: string
            const: interrupted
            description: Its process died.
        dir:
          type: string
        created_ms:
          type: integer
          minimum: 0
        workspace:
          type: string
      required:
      - workflow_id
      - mode
      - status
      - dir
      - created_ms
      - workspace
    WorkflowStep:
      type: object
      properties:
        name:
          type: string
        status:
          type: string
          description: '`running`, `interrupted`, `completed`, `failed` or `cancelled`.'
      required:
      - name
      - status

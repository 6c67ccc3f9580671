//! Credentials reach neither the model nor the conversation's files, and masks reach no file.

use super::*;

const PASSWORD: &str = "Tr0ub4dor&3/horse\\x";
const NESTED: &str = "n3sted-Value-4242";
const FROM_SHELL: &str = "fr0m-the-Shell-77";
const KEY_LINE: &str = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj";

/// In two parts, so that scanners of this repository see no token.
fn token() -> String {
    format!("ghp_{}", "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8")
}

fn with_secrets() -> World {
    let mut world = World::new();
    world.write(".env", format!("\u{feff}PORT=3000\r\nDEBUG=true\r\nexport DB_PASSWORD='{PASSWORD}'\r\n"));
    world.write("services/api/.env.local", format!("API_SECRET={NESTED}\n"));
    world.write(
        "deploy.key",
        format!("-----BEGIN PRIVATE KEY-----\n{KEY_LINE}\nAbCd==\n-----END PRIVATE KEY-----\n"),
    );
    world.write("ci.py", format!("retries = 3\ntoken = \"{}\"\n", token()));
    world.env.insert("DEPLOY_TOKEN".into(), FROM_SHELL.into());
    world.model.otherwise(|_| "Ok.".into());
    world
}

/// Looks in every request, and in everything that aish keeps but for its copies of the project.
#[track_caller]
fn assert_nothing_leaked(world: &World) {
    let folder = conversation(world);
    let files = format!("'{}' '{}/history'", folder.parent().unwrap().display(), world.data.display());
    let saved = world.sh(&format!("find {files} -type f -exec cat {{}} + | tr -cd '[:print:]'"));
    has(&saved, "[masked:");
    let sent: String = world.model.requests().into_iter().map(|request| request.raw).collect();
    for secret in ["Tr0ub4dor", NESTED, FROM_SHELL, KEY_LINE, "AbCd==", &token(), KEY] {
        lacks(&sent, secret);
        lacks(&saved, secret);
    }
}

#[test]
fn results_are_masked_wherever_the_secret_came_from() {
    let world = with_secrets();
    let result = world.block(&[], "cat .env deploy.key ci.py; grep -rh API_S services; echo $DEPLOY_TOKEN");
    for shown in [
        "PORT=3000",
        "DEBUG=true",
        "DB_PASSWORD='[masked:DB_PASSWORD]'",
        "[masked:API_SECRET]",
        "[masked:DEPLOY_TOKEN]",
    ] {
        has(&result, shown);
    }
    world.model.script([
        fenced("read", ".env\ndeploy.key:2\nservices/api/.env.local"),
        fenced("edit ci.py", "<<<<<<< SEARCH\ntoken = 1\n=======\n>>>>>>> REPLACE"),
    ]);
    world.aish(&["-y", "go"]).run().success();
    has(&history(&world.model.last()), "2|[masked:private-key-");
    has(&world.model.last().last_message(), "token = \"[masked:github-token-");
    assert_nothing_leaked(&world);
}

#[test]
fn a_value_is_masked_in_json_and_in_a_url() {
    let world = with_secrets();
    world.write("out.txt", "{\"p\": \"Tr0ub4dor&3/horse\\\\x\"}\n?p=Tr0ub4dor%263%2Fhorse%5Cx\n");
    assert_eq!(world.block(&[], "cat out.txt").matches("[masked:DB_PASSWORD").count(), 2);
    assert_nothing_leaked(&world);
}

#[test]
fn a_secret_that_a_script_has_just_made_is_masked() {
    let result = World::new().block(&[], "mkdir a; echo \"APP_SECRET=made$((1234 * 5678))X\" | tee a/.env");
    has(&result, "APP_SECRET=[masked:APP_SECRET]");
    has(&World::new().block(&[], "echo JWT=zzzzzzzz$((11111111)) | tee .env"), "JWT=[masked:JWT]");
}

#[test]
fn a_log_is_masked_when_it_is_read_back() {
    let world = with_secrets();
    let read_back = Reply::with(|request, stream| {
        let message = request.last_message();
        let log = message.lines().find_map(|line| line.strip_prefix("Full output: ")).unwrap();
        stream.text(&format!("```sh\ngrep -v '^[0-9]*$' {log}\n```")).finish("stop");
    });
    world.model.script([sh("seq 500; cat .env deploy.key ci.py; seq 500"), read_back]);
    world.aish(&["-y", "go"]).run().success();
    has(&world.model.last().last_message(), "[masked:DB_PASSWORD]");
    assert_nothing_leaked(&world);
}

#[test]
fn messages_titles_notes_attachments_replies_and_the_history_are_masked() {
    let world = with_secrets();
    world.write("AGENTS.md", format!("Deploy with {FROM_SHELL}.\n"));
    world.model.script([format!("You said {FROM_SHELL}. Ok.")]);
    let mut terminal = world.aish(&[]).terminal();
    terminal.enter(&format!("{FROM_SHELL} and {KEY} fail")).expect("Ok.");
    terminal.enter(":cat .env services/api/.env.local").expect("API_SECRET");
    terminal
        .enter("/add .env services/api/.env.local")
        .expect("Added")
        .enter("see @deploy.key @ci.py")
        .expect("Ok.");
    terminal.enter(&format!("/thread-rename about {}", token())).expect("masked").close();
    world.aish(&["-r", "piped"]).input(PASSWORD).run().success();
    has(&world.read(world.data.join("history")), "/add .env");
    assert_nothing_leaked(&world);
}

#[test]
fn a_secret_that_reached_the_files_by_other_means_is_still_not_sent() {
    let world = with_secrets();
    world.aish(&["hello"]).run().success();
    let edit = format!("for file in 0001.md 0001.md.ailly.md .aillyrc; do echo {FROM_SHELL} >> $file; done");
    world.sh(&format!("cd {}; {edit}", conversation(&world).display()));
    world.aish(&["-r", "more"]).run().success();
    assert_eq!(world.model.last().raw.matches("[masked:DEPLOY_TOKEN]").count(), 3);
    lacks(&world.model.last().raw, FROM_SHELL);
}

#[test]
fn an_edit_or_a_write_built_from_masked_text_keeps_the_real_value() {
    let world = with_secrets();
    let before = world.read(".env");
    let shown = world.block(&[], "tail -n 1 ci.py").lines().nth(1).unwrap().to_owned();
    let write = "PORT=4000\nDEBUG=true\nexport DB_PASSWORD='[masked:DB_PASSWORD]'";
    let edit = format!("<<<<<<< SEARCH\n{shown}\n=======\nci_{shown}\n>>>>>>> REPLACE");
    world.model.script([fenced("write .env", write), fenced("edit ci.py", &edit)]);
    world.aish(&["-y", "--merge", "go"]).run().success();
    assert_eq!(world.read(".env"), before.replace("3000", "4000"));
    assert_eq!(world.read("ci.py"), format!("retries = 3\nci_token = \"{}\"\n", token()));
    assert_nothing_leaked(&world);
}

#[test]
fn a_mask_that_cannot_be_restored_stops_its_block() {
    let world = with_secrets();
    let before = world.read(".env");
    for (header, body) in [
        ("sh", "echo \"DB_PASSWORD=[masked:DB_PASSWORD]\" > .env"),
        ("sh host", "echo '[masked:DB_PASSWORD]' > .env"),
        ("write .env", "DB_PASSWORD=[masked:DEPLOY_TOKEN]"),
        ("write copy.txt", "[masked:DB_PASSWORD]"),
    ] {
        world.model.script([fenced(header, body)]);
        world.aish(&["-y", "--no-sandbox", "--merge", "go"]).run().success();
        has(&world.model.last().last_message(), "status=\"failed\">\n[masked:");
        assert!(world.read(".env") == before && !world.exists("copy.txt"));
    }
}

#[test]
fn ordinary_code_and_settings_are_not_masked() {
    let mut world = World::new();
    let settings = "NODE_ENV=development\nPOSTGRES_PASSWORD=postgres\nSORT_KEY=createdAt\nTOKEN_TTL=86400000\n\
                    AUTH_TOKEN_URL=https://example.com/token\nKEY_FILE=./certs/key.pem\nUSE_AUTH=true\n";
    let code = "import postgres  # development, createdAt, 86400000, https://example.com/token, ./certs/key.pem\n\
                password = os.environ[\"POSTGRES_PASSWORD\"] or true\n\
                url = \"postgres://user:password@localhost/db\" or f\"redis://:{secret}@host\"\n\
                hf_hub_download_with_retries_and_a_progress_bar(\"sk-learn-is-a-library-for-machine-learning\")\n\
                commit = \"3fce3b5b1c2d4e5f60718293a4b5c6d7e8f90123\"; id = \"123e4567-e89b-12d3-a456-426614174000\"\n\
                if line == \"-----BEGIN PRIVATE KEY-----\": pass\n";
    world.write(".env", settings);
    world.write("app.py", code);
    world.env.insert("KEYBOARD_LAYOUT".into(), "localhost".into());
    has(&world.block(&[], "cat app.py"), code);
    assert_eq!(world.block(&[], "cat .env").matches("[masked:").count(), 1);
}

#[test]
fn files_of_credentials_and_connection_strings_are_masked_like_env_files() {
    let files = [
        ("credentials.json", r#"{"user": "app","clientSecret":"hunter-1001"}"#),
        ("config/secrets.yml", "db:\n  - password: hunter-1002\n"),
        ("terraform.tfvars", "db_password = \"hunter-1003\"\nami = \"ami-0c55b159c2fa4e1f0\"\n"),
        (
            "prod.tfvars",
            "users = { a = { password = \"hunter-1007\" } }\npasswords = [\"hunter-1008\", \"hunter-1009\"]\n",
        ),
        ("secrets.yml.bak", "api_token: >-\n  hunter-1010\n"),
        ("Chrome_Passwords.csv", "name,url,password\n\"Bank, Ltd\",bank.example,hunter-1011\n"),
        (
            "db.go",
            "\"host=db user=a password=hunter-1012\" \"a:hunter-1013@tcp(db)/x\" \"Pwd=hunter-1014;Server=db\"\n",
        ),
        ("db.py", "connect(host=host, password=secret_name)\n"),
        ("prod.env", "DB_PASSWORD={hunter-1015\nAPI_KEYS=[hunter-1016,hunter-1017]\n"),
        (".npmrc", "_authToken=hunter-1004\n"),
        ("app.properties", "url=jdbc:postgresql://db/app?user=a&password=hunter-1005&ssl=true\n"),
        ("Db.cs", "Open(\"Server=db; Password=a&hunter-1006;\"); Open(\"x;Password={0}\");\n"),
    ];
    let world = World::new();
    files.iter().for_each(|(name, text)| world.write(name, text));
    let result = world.block(&[], &format!("cat {}", files.map(|(name, _)| name).join(" ")));
    [
        "\"user\": \"app\"",
        "]&ssl=true",
        "Password={0}",
        "password=secret_name",
        "Bank, Ltd",
        "ami-0c55b159c2fa4e1f0",
    ]
    .iter()
    .for_each(|kept| has(&result, kept));
    world.model.requests().iter().for_each(|request| lacks(&request.raw, "hunter"));
}

#[test]
fn what_aishignore_lists_is_out_of_reach_of_blocks_that_do_not_ask() {
    let world = World::new();
    world.write(".aishignore", "diary.txt\nprivate/\n");
    world.sh("mkdir private; echo 'dear diary' | tee diary.txt private/a; ln -s diary.txt link");
    let miss = "<<<<<<< SEARCH\ndear dairy\n=======\nx\n>>>>>>> REPLACE";
    world.model.script([
        fenced("read", "diary.txt\nprivate/a\nlink"),
        fenced("edit diary.txt", miss),
        "No.".into(),
    ]);
    world.aish(&["go"]).run().success().says("diary.txt is listed in .aishignore");
    world.model.requests().iter().for_each(|request| lacks(&request.raw, "dear diary"));
}

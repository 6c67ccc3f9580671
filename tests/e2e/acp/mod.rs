//! `aish acp`, driven as an editor drives it.

mod client;

use agent_client_protocol::v1::schema::PermissionOptionKind::{AllowAlways, AllowOnce, RejectOnce};
use agent_client_protocol::v1::schema::*;
use serde_json::json;

use self::client::with_editor;
use crate::harness::{Reply, World, fenced, has, lacks, sh};

#[test]
fn a_turn_streams_asks_and_stays_in_the_worktree_until_merged() {
    let world = World::new();
    let first = Reply::with(|_, stream| {
        stream
            .delta(json!({"reasoning_content": "hmm"}))
            .text("Let me look.\n```sh\necho $((6 * 7))\n```")
            .finish("stop");
    });
    world.model.script([first, fenced("write README.md", "# Cart"), "Renamed.".into()]);
    with_editor(&world, async |editor| {
        let session = editor.open(&world).await;
        editor.will_answer([AllowOnce, AllowOnce]);
        assert_eq!(editor.prompt(&session, "rename it").await, StopReason::EndTurn);
        assert_eq!(editor.text("agent_thought_chunk"), "hmm");
        ["Let me look.", "\n\nRenamed.", "300 in (120 cached)", "1 file changed"]
            .iter()
            .for_each(|part| has(&editor.said(), part));
        lacks(&editor.said(), "```");

        let diff = json!({"type": "diff", "path": world.project.join("README.md"), "oldText": "# Shop\n", "newText": "# Cart\n"});
        let [script, write] = editor.questions().try_into().unwrap();
        assert_eq!([&script["kind"], &script["title"]], ["execute", "echo $((6 * 7))"]);
        assert_eq!(write["content"][0], diff);
        let updates = editor.updates("tool_call_update");
        let done = updates.iter().find(|update| update["status"] == "completed").unwrap();
        assert_eq!(done["toolCallId"], script["toolCallId"]);
        has(&done["content"].to_string(), "42");

        let offered = editor.updates("available_commands_update")[0].to_string();
        ["merge", "diff", "undo"].iter().for_each(|name| has(&offered, &format!(r#""name":"{name}""#)));
        editor.prompt(&session, "/diff").await;
        assert_eq!(editor.updates("tool_call")[0]["content"][0], diff);
        assert_eq!(world.read("README.md"), "# Shop\n");
        for (command, content) in [("MERGE", "# Cart\n"), ("/undo", "# Shop\n"), ("/merge ", "# Cart\n")] {
            assert_eq!(editor.prompt(&session, command).await, StopReason::EndTurn);
            assert_eq!(world.read("README.md"), content, "{command}: {}", editor.said());
        }
    });
}

#[test]
fn a_block_can_be_refused_and_always_lasts_one_turn() {
    let world = World::new();
    world.model.script([
        sh("true"),
        sh("true"),
        "Done.".into(),
        sh("touch a\ntouch \x1b[2Kb"),
        "Fine.".into(),
    ]);
    with_editor(&world, async |editor| {
        let session = editor.open(&world).await;
        editor.will_answer([AllowAlways, RejectOnce]);
        editor.prompt(&session, "one").await;
        editor.prompt(&session, "two").await;
        let [_, refused] = editor.questions().try_into().unwrap();
        assert_eq!(refused["title"], "touch a … (2 lines)");
        assert_eq!(refused["content"][0]["content"]["text"], "```sh\ntouch a\ntouch ^[[2Kb\n```");
        assert_eq!(editor.updates("tool_call_update")[0]["status"], "failed");
    });
    has(&world.model.last().last_message(), "declined");
}

#[test]
fn cancel_stops_a_reply_a_question_or_a_block_and_the_session_goes_on() {
    let world = World::new();
    world.model.script([
        Reply::hanging("Thinking\n"),
        sh("touch a"),
        sh("echo $((6 * 7)); sleep 1000"),
        "Here.".into(),
    ]);
    with_editor(&world, async |editor| {
        let session = editor.open(&world).await;
        let cancelled = async |ready: &dyn Fn() -> bool| {
            let (reason, ()) =
                tokio::join!(editor.prompt(&session, "go"), editor.cancel_when(&session, ready));
            assert_eq!(reason, StopReason::Cancelled);
        };
        cancelled(&|| editor.said().contains("Thinking")).await;
        cancelled(&|| editor.questions().len() == 1).await;
        editor.will_answer([AllowOnce]);
        cancelled(&|| {
            editor
                .updates("tool_call_update")
                .iter()
                .any(|update| update["content"].to_string().contains("42"))
        })
        .await;
        assert_eq!(editor.prompt(&session, "again").await, StopReason::EndTurn);
        has(&editor.said(), "Here.");
        lacks(&editor.said(), "changed");
    });
}

#[test]
fn a_conversation_from_the_terminal_is_listed_loaded_and_resumed_with_its_work() {
    let world = World::new();
    world.block(&[], "echo work > a.txt");
    world.model.otherwise(|_| "Again.".into());
    let session = with_editor(&world, async |editor| {
        let listed = editor.request(ListSessionsRequest::new().cwd(world.project.clone())).await.unwrap();
        let [SessionInfo { session_id: session, title, .. }] = listed.sessions.try_into().unwrap();
        assert_eq!(title.unwrap(), "go");
        editor.request(LoadSessionRequest::new(session.clone(), &world.project)).await.unwrap();
        assert_eq!(editor.text("user_message_chunk"), "go");
        has(&editor.said(), "Done.\n\n1 file changed");
        editor.prompt(&session, "more").await;
        has(&world.model.last().raw, "echo work");
        editor.request(CloseSessionRequest::new(session.clone())).await.unwrap();
        world.aish(&["-r", "from the terminal"]).run().success();
        session
    });
    with_editor(&world, async |editor| {
        editor.request(ResumeSessionRequest::new(session.clone(), &world.project)).await.unwrap();
        assert_eq!(editor.text("user_message_chunk"), "");
        editor.prompt(&session, "/merge").await;
    });
    assert_eq!(world.read("a.txt"), "work\n");
}

#[test]
fn sessions_run_side_by_side_and_end_with_the_editor() {
    let world = World::new();
    world.model.script([sh("echo $((6 * 7)); sleep 1000"), "Other.".into()]);
    with_editor(&world, async |editor| {
        let (slow, quick) = (editor.open(&world).await, editor.open(&world).await);
        editor.will_answer([AllowOnce]);
        let other = async {
            editor.cancel_when(&quick, || editor.updates("tool_call_update").len() > 1).await;
            editor.prompt(&quick, "two").await
        };
        tokio::select! {
            reason = editor.prompt(&slow, "one") => panic!("{reason:?}"),
            reason = other => assert_eq!(reason, StopReason::EndTurn),
        }
    });
    world.sh("grep -rq interrupted \"$AISH_HOME/conversations\"");
}

#[test]
fn the_editors_mcp_servers_are_tools() {
    let world = World::new();
    world.model.script([fenced("tool where", "{}"), "Done.".into()]);
    let starts = EnvVariable::new("STARTS", world.home.join("starts").to_str().unwrap());
    let server =
        McpServerStdio::new("own", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/mcp-server.sh"));
    with_editor(&world, async |editor| {
        let new = NewSessionRequest::new(&world.project)
            .mcp_servers(vec![McpServer::Stdio(server.env(vec![starts]))]);
        editor.will_answer([AllowOnce]);
        editor.prompt(&editor.request(new).await.unwrap().session_id, "go").await;
        has(&editor.questions()[0].to_string(), "outside the sandbox");
    });
    has(&world.model.last().last_message(), &format!("in {}", world.data.display()));
}

#[test]
fn attached_files_reach_the_model_under_their_relative_paths() {
    let world = World::new();
    world.model.script(["Seen."]);
    let uri = |name: &str| format!("file://{}/{name}", world.project.display());
    let unsaved =
        EmbeddedResourceResource::TextResourceContents(TextResourceContents::new("unsaved", uri("a%20b.rs")));
    let link = ContentBlock::ResourceLink(ResourceLink::new("README.md", uri("README.md")));
    let prompt =
        vec!["compare ".into(), link, " with".into(), ContentBlock::Resource(EmbeddedResource::new(unsaved))];
    with_editor(&world, async |editor| {
        editor.request(PromptRequest::new(editor.open(&world).await, prompt)).await.unwrap()
    });
    has(
        &world.model.last().last_message(),
        "compare @README.md with \"a b.rs\"\n\nFrom the editor, a b.rs:\n```\nunsaved\n```",
    );
    has(&world.model.last().last_message(), "# Shop");
}

#[test]
fn a_pasted_image_reaches_the_model() {
    const PNG: &str = "iVBORw0KGgoAAAANSUhEUg==";
    let world = World::new();
    world.model.script(["Seen."]);
    let prompt = vec!["what is".into(), ContentBlock::Image(ImageContent::new(PNG, "image/png"))];
    with_editor(&world, async |editor| {
        editor.request(PromptRequest::new(editor.open(&world).await, prompt)).await.unwrap()
    });
    has(&world.model.last().raw, &format!("data:image/png;base64,{PNG}"));
}

#[test]
fn modes_follow_the_options_and_blocks_stay_confined() {
    let world = World::new();
    let outside = world.home.join("outside");
    world.model.script([sh(&format!("touch {}", outside.display())), "Done.".into()]);
    with_editor(&world, async |editor| {
        let session = editor.open(&world).await;
        editor.request(SetSessionModeRequest::new(session.clone(), "yes")).await.unwrap();
        editor.prompt(&session, "go").await;
        editor.prompt(&session, "--plan").await;
        assert_eq!(editor.updates("current_mode_update")[0]["currentModeId"], "plan");
        // A command of the user's own must not eat the protocol's stdin.
        editor.prompt(&session, ":cat; echo $((6 * 7))").await;
        has(&editor.updates("tool_call_update").pop().unwrap()["content"].to_string(), "42");
    });
    assert!(!outside.exists());
}

#[test]
fn a_projects_settings_ask_for_trust_at_the_first_prompt() {
    let world = World::new();
    world.write(".aish.toml", "test = \"make check\"\n");
    with_editor(&world, async |editor| {
        let session = editor.open(&world).await;
        editor.will_answer([AllowOnce]);
        editor.prompt(&session, "/test").await;
        has(&editor.questions()[0].to_string(), "make check");
        assert_eq!(editor.said(), "--test make check");
    });
}

#[test]
fn mistakes_are_explained_and_the_server_goes_on() {
    let world = World::new();
    world.model.script([Reply::error(400, "no such model")]);
    with_editor(&world, async |editor| {
        has(&editor.request(NewSessionRequest::new("shop")).await.unwrap_err().message, "absolute path");
        has(
            &editor.request(LoadSessionRequest::new("../x", &world.project)).await.unwrap_err().message,
            "no conversation",
        );
        has(&editor.request(PromptRequest::new("x", vec![])).await.unwrap_err().message, "not open");
        let session = editor.open(&world).await;
        let failed = editor.request(PromptRequest::new(session.clone(), vec!["go".into()])).await;
        has(&failed.unwrap_err().message, "no such model");
        for (line, answer) in
            [("/dif", "did you mean /diff"), ("/thread-new", "for the terminal"), ("/status", "| model |")]
        {
            editor.prompt(&session, line).await;
            has(&editor.said(), answer);
        }
    });
}

#[test]
fn a_broken_line_gets_an_error_and_requests_before_the_end_of_input_get_answers() {
    let world = World::new();
    let request =
        |id, method, params| json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
    let initialize = request(1, "initialize", json!({"protocolVersion": 99}));
    let new = request(2, "session/new", json!({"cwd": world.project, "mcpServers": []}));
    let input = format!("not json\n{initialize}\r\n{new}\n{}\n", request(3, "no/such", json!({})));
    let answers = world.aish(&["acp", "--plan"]).input(input).run().success().events();
    let answer = |id: serde_json::Value| answers.iter().find(|answer| answer["id"] == id).unwrap();
    assert_eq!(answer(json!(null))["error"]["code"], -32700);
    assert_eq!(answer(json!(1))["result"]["protocolVersion"], 1);
    assert_eq!(answer(json!(2))["result"]["modes"]["currentModeId"], "plan");
    assert_eq!(answer(json!(3))["error"]["code"], -32601);
}

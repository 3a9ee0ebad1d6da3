//! A model on loopback that speaks each agent's protocol, and does what the newest prompt's task says.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

/// Those without a shell command create a file with the agent's own editing tool.
const TASKS: [&str; 6] = ["task-one", "task-two", "task-three", "task-four", "task-enter", "task-inside"];

fn shell_command(task: &str) -> Option<&'static str> {
    match task {
        "task-two" => Some("sed -i.bak s/a/changed/ a.txt && rm a.txt.bak b.txt"),
        "task-enter" => Some("rm -r nested large lib/a.txt && cd lib"),
        _ => None,
    }
}

pub struct Mock {
    pub url: String,
    conversations: Arc<Mutex<Vec<String>>>,
}

impl Mock {
    pub fn start(root: PathBuf) -> Mock {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Mock { url: format!("http://{}", listener.local_addr().unwrap()), conversations: Arc::default() };
        let conversations = Arc::clone(&mock.conversations);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (root, conversations) = (root.clone(), Arc::clone(&conversations));
                std::thread::spawn(move || serve(&stream, &root, &conversations));
            }
        });
        mock
    }

    /// The messages of the newest request that offered tools.
    pub fn last_conversation(&self) -> String {
        self.conversations.lock().unwrap().last().expect("the model was never asked").clone()
    }
}

fn serve(mut stream: &TcpStream, root: &Path, conversations: &Mutex<Vec<String>>) -> std::io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    // It is the agents' proxy too, so that nothing else that they try leaves this machine.
    let (Some(path), Ok(request)) =
        (head.first().and_then(|line| line.strip_prefix("POST /")), serde_json::from_slice::<Value>(&body))
    else {
        return stream.write_all(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\nconnection: close\r\n\r\n");
    };
    let messages =
        ["messages", "input", "contents"].iter().find_map(|field| request.get(field)).unwrap_or(&request).to_string();
    let mut call = None;
    if request["tools"].as_array().is_some_and(|tools| !tools.is_empty()) {
        let mut conversations = conversations.lock().unwrap();
        call = TASKS.into_iter().rfind(|task| messages.contains(task));
        call = call.filter(|task| *task != "task-four" && !conversations.iter().any(|earlier| earlier.contains(task)));
        conversations.push(messages);
    }
    let id = format!("id_{}", fastrand::u64(..));
    let command = call.and_then(shell_command);
    let file = call.filter(|_| command.is_none()).map(|task| root.join(format!("{}.txt", &task[5..])));
    let events = match path {
        _ if path.starts_with("v1/messages") => anthropic(
            &id,
            call.map(|_| match &file {
                Some(file) => ("Write", json!({"file_path": file, "content": "new\n"})),
                None => ("Bash", json!({"command": command})),
            }),
        ),
        _ if path.starts_with("v1/responses") => responses(
            &id,
            call.map(|_| match &file {
                Some(file) => format!(
                    "apply_patch <<'END'\n*** Begin Patch\n*** Add File: {}\n+new\n*** End Patch\nEND",
                    file.display()
                ),
                None => command.unwrap_or_default().to_owned(),
            }),
        ),
        _ if path.starts_with("v1/chat") => chat(
            &id,
            call.map(|_| match &file {
                Some(file) => ("write", json!({"filePath": file, "content": "new\n"})),
                None => ("bash", json!({"command": command, "description": "Edit"})),
            }),
        ),
        _ => gemini(call.map(|_| match &file {
            Some(file) => ("write_file", json!({"file_path": file, "content": "new\n"})),
            None => ("run_shell_command", json!({"command": command})),
        })),
    };
    let event = |data: &Value| {
        format!("{}data: {data}\n\n", data["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default())
    };
    let body: String = events.iter().map(event).collect();
    write!(
        stream,
        "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{body}",
        body.len()
    )
}

fn anthropic(id: &str, call: Option<(&str, Value)>) -> Vec<Value> {
    let (block, delta, reason) = match call {
        Some((name, input)) => (
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        None => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": "done"}), "end_turn"),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message =
        json!({"id": id, "type": "message", "role": "assistant", "model": "mock", "content": [], "usage": usage});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(id: &str, command: Option<String>) -> Vec<Value> {
    let item = match command.map(|command| json!({"cmd": command}).to_string()) {
        Some(input) => json!({"type": "function_call", "call_id": id, "name": "exec_command", "arguments": input}),
        None => json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}),
    };
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id}}),
    ]
}

fn chat(id: &str, call: Option<(&str, Value)>) -> Vec<Value> {
    let (delta, reason) = match call.map(|(name, input)| json!({"name": name, "arguments": input.to_string()})) {
        Some(call) => {
            (json!({"tool_calls": [{"index": 0, "id": id, "type": "function", "function": call}]}), "tool_calls")
        }
        None => (json!({"role": "assistant", "content": "done"}), "stop"),
    };
    vec![json!({"id": id, "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})]
}

fn gemini(call: Option<(&str, Value)>) -> Vec<Value> {
    let part =
        call.map_or(json!({"text": "done"}), |(name, args)| json!({"functionCall": {"name": name, "args": args}}));
    vec![json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]})]
}

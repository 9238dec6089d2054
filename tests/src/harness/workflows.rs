//! Writing, storing and running workflows, and chatting.

use serde_json::{Value, json};

use super::{Answer, Json, Method, Team};

/// `whsec_` and these bytes in base64: "thirty-two bytes to sign with...".
pub const SIGNING_KEY: &str = "whsec_dGhpcnR5LXR3byBieXRlcyB0byBzaWduIHdpdGguLi4=";

pub fn transform(id: &str, source: &str) -> Value {
    json!({"id": id, "type": "transform", "transform": source})
}

pub fn agent_node(id: &str, prompt: &str) -> Value {
    json!({"id": id, "type": "agent", "agent_ref": "assistant", "prompt_template": prompt})
}

pub fn gate(id: &str) -> Value {
    json!({"id": id, "type": "human_gate", "gate_type": "approval"})
}

pub fn output(id: &str) -> Value {
    json!({"id": id, "type": "output"})
}

/// From chains such as `a>b>c a>d`.
pub fn edges(chains: &str) -> Value {
    let pairs = |chain: &str| {
        let nodes: Vec<&str> = chain.split('>').collect();
        nodes.windows(2).map(|pair| json!({"from": pair[0], "to": pair[1]})).collect::<Vec<_>>()
    };
    chains.split_whitespace().flat_map(pairs).collect()
}

impl Team {
    pub async fn put_yaml(&self, id: &str, yaml: impl Into<Vec<u8>>) -> Answer {
        let request = self.request(Method::PUT, &format!("/v1/workflows/{id}"));
        self.send(request.header("content-type", "application/yaml").body(yaml.into())).await
    }

    /// As `w`, unless it has an id.
    pub async fn put_workflow(&self, fields: Value) -> Answer {
        let workflow = json!({"id": "w"}).and(fields);
        self.put(
            &format!("/v1/workflows/{}", workflow.id()),
            json!({"schema_version": "1.0", "workflow": workflow}),
        )
        .await
    }

    pub async fn launch(&self, id: &str, inputs: Value) -> Answer {
        self.post(&format!("/v1/workflows/{id}/runs"), json!({"inputs": inputs})).await
    }

    /// Stores a workflow as `w`, and starts a run without inputs.
    pub async fn start_flow(&self, fields: Value) -> Value {
        self.put_workflow(fields).await.ok();
        self.launch("w", json!({})).await.is(201)
    }

    pub async fn run_flow(&self, fields: Value) -> Value {
        self.flow_at_rest(&self.start_flow(fields).await).await
    }

    pub async fn flow(&self, run: &Value) -> Value {
        self.get(&format!("/v1/workflow-runs/{}", run.id())).await.ok()
    }

    pub async fn flow_at_rest(&self, run: &Value) -> Value {
        self.at_rest(run).await;
        self.flow(run).await
    }

    /// Waits for an event of the run, at any time.
    pub async fn flow_says(&self, run: &Value, is_wanted: impl Fn(&Value) -> bool) -> Value {
        self.socket(&format!("after=0&run_id={}", run.id())).await.until(is_wanted).await
    }

    pub async fn open_session(&self, fields: Value) -> Value {
        self.post("/v1/sessions", json!({"agent": "assistant"}).and(fields)).await.is(201)
    }

    pub async fn post_turn(&self, session: &Value, text: &str) -> Answer {
        self.post(&format!("/v1/sessions/{}/turns", session.id()), json!({"text": text})).await
    }

    /// Takes a turn, and waits for its end.
    pub async fn chat(&self, session: &Value, text: &str) -> Value {
        self.finished(&self.post_turn(session, text).await.is(201)).await
    }

    pub async fn export(&self, session: &Value) -> String {
        self.post(&format!("/v1/sessions/{}/export", session.id()), json!({})).await.is(200).text().to_owned()
    }
}

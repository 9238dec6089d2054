//! A tenant's API keys, and the withdrawal of tokens.

use super::configuration::check_room;
use crate::base::access::{ActorKind, Key, Role};
use crate::base::ids::KeyId;
use crate::base::input::check_text;
use crate::base::limits::MAX_NAME_BYTES;
use crate::base::limits::{MAX_SIGNED_OUT, MAX_TITLE_BYTES, MAX_TOKEN_SECONDS};
use crate::base::refusal::Refusal;
use crate::protocol::event::Happening;
use crate::state::answer::Answer;
use crate::state::draft::{Draft, Ruled};
use std::sync::Arc;

pub fn create_key(draft: &mut Draft, name: &str, role: Role, hash: &str) -> Ruled<Key> {
    check_text("name", name, MAX_NAME_BYTES)?;
    check_room("key", draft.tenant_state.keys.len())?;
    let key = Key {
        id: draft.new_id(),
        tenant_id: draft.tenant_state.tenant.id,
        name: name.to_owned(),
        role,
        hash: hash.to_owned(),
        created_at: draft.now,
        revoked_at: None,
    };
    draft.put_key(key.clone());
    draft.emit(None, Happening::KeyCreated { key_id: key.id, name: key.name.clone(), role });
    Ok(key)
}

/// Someone who came by single sign-on needs no key to get back in.
pub fn check_is_spare(draft: &Draft, id: KeyId) -> Ruled {
    let admins = draft.tenant_state.keys.values().filter(|key| key.role == Role::Admin);
    if draft.actor.kind == ActorKind::Key && admins.map(|key| key.id).eq([id]) {
        return Err(Refusal::WrongState(
            "this is the tenant's last admin key; make another first".to_owned(),
        ));
    }
    Ok(())
}

pub fn revoke_key(draft: &mut Draft, id: KeyId) -> Ruled<Answer> {
    let key = draft.tenant_state.keys.get(&id).cloned().ok_or(Refusal::NotFound("key"))?;
    draft.emit(None, Happening::KeyRevoked { key_id: id, name: key.name.clone() });
    draft.put_key(Key { revoked_at: Some(draft.now), ..key });
    Ok(Answer::Done)
}

pub fn sign_out(draft: &mut Draft, session: &str, expires: i64) -> Answer {
    let (holder, now) = (draft.actor.id.clone(), draft.now.timestamp());
    // The token may be a short-lived one of a longer session.
    let expires = expires.max(now + i64::from(MAX_TOKEN_SECONDS));
    draft.update_tenant(|tenant| {
        Arc::make_mut(&mut tenant.sign_outs).end_session(&holder, session, expires, now)
    });
    draft.emit(None, Happening::TokenRevoked { holder: draft.actor.name.clone(), all: false });
    Answer::Done
}

pub fn revoke_tokens(draft: &mut Draft, user: &str) -> Ruled<Answer> {
    check_text("user", user, MAX_TITLE_BYTES)?;
    if draft.tenant_state.tenant.sign_outs.holders() >= MAX_SIGNED_OUT {
        return Err(Refusal::WrongState(format!(
            "a tenant may have withdrawn the tokens of {MAX_SIGNED_OUT} users"
        )));
    }
    let now = draft.now.timestamp();
    draft.update_tenant(|tenant| Arc::make_mut(&mut tenant.sign_outs).end_all(user, now));
    draft.emit(None, Happening::TokenRevoked { holder: user.to_owned(), all: true });
    Ok(Answer::Done)
}

//! What depends on the clock. The rest is tested over HTTP.

use onputer_base::hash::ContentHash;
use tempfile::TempDir;

use super::*;

const VERIFIER: &str = "0123456789012345678901234567890123456789012";

fn at(minutes: i64) -> Timestamp {
    Timestamp::UNIX_EPOCH + SignedDuration::from_mins(minutes)
}

fn set_up() -> (TempDir, Authority, Consent) {
    let folder = TempDir::new().unwrap();
    let authority = Authority::new("https://a.example".into(), Store::in_folder(folder.path()));
    let redirect_uri = "https://chat.example/back".to_owned();
    let (client, _) = authority
        .register(Registration { redirect_uris: vec![redirect_uri.clone()], ..Registration::default() }, at(0))
        .unwrap();
    (
        folder,
        authority,
        Consent {
            client,
            redirect_uri,
            code_challenge: client::challenge(VERIFIER),
            level: Level::Read,
            workspaces: Vec::new(),
            place: Place::unused(),
        },
    )
}

/// With a code that the owner asks for at the start.
fn approve(authority: &Authority, consent: &Consent, minutes: i64) -> Option<String> {
    let code = authority.store.pair(at(0)).unwrap();
    match authority.approve(ContentHash::of(&code), Some(consent.clone()), &code, at(minutes)).unwrap() {
        PairingOutcome::Allowed(code) => Some(code),
        _ => None,
    }
}

#[test]
fn each_secret_expires_on_time() {
    let (_folder, authority, consent) = set_up();
    let client = &consent.client;
    assert_eq!([1439, 1440].map(|minutes| authority.client(&client.id, at(minutes)).is_ok()), [true, false]);
    let approve = |minutes| approve(&authority, &consent, minutes);
    assert!(approve(10).is_none());
    let exchange = |minutes| authority.exchange(client, &approve(9).unwrap(), None, VERIFIER, at(minutes));
    assert!(exchange(11).is_err());
    let tokens = exchange(10).unwrap();
    assert_eq!(
        [69, 70].map(|minutes| authority.caller(tokens.access_token.as_bytes(), at(minutes)).unwrap().is_some()),
        [true, false]
    );
    let last_use = 69 + 90 * 1440;
    assert_eq!(
        [last_use, last_use - 1].map(|minutes| authority.refresh(client, &tokens.refresh_token, at(minutes)).is_ok()),
        [false, true]
    );
}

#[test]
fn asking_again_buys_a_stranger_no_more_guesses() {
    let (_folder, authority, consent) = set_up();
    let begin = |number: u8, minutes| authority.begin(ContentHash::of([number]), "name", "host", at(minutes));
    let code = begin(0, 0).unwrap().code;
    for guess in ["AAAA-AAA2", "AAAA-AAA3", "AAAA-AAA4", "AAAA-AAA5", "AAAA-AAA6", &code] {
        assert_eq!(
            authority.approve(ContentHash::of([0]), Some(consent.clone()), guess, at(1)).unwrap(),
            PairingOutcome::Wrong
        );
        assert!(begin(0, 9).is_none());
    }
    let announced = (1..100).filter(|number| {
        let is_announced = begin(*number, 9).is_some();
        authority.deny(ContentHash::of([*number]), at(9));
        is_announced
    });
    assert_eq!(announced.count(), 19);
    assert!(approve(&authority, &consent, 9).is_some());
    assert!(begin(0, 10).is_some());
}

#[test]
fn an_expired_code_is_called_so_and_costs_no_try() {
    let (_folder, authority, consent) = set_up();
    let request = ContentHash::of("request");
    let begin = |minutes| authority.begin(request, "name", "host", at(minutes)).unwrap().code;
    let (expired, fresh) = (begin(0), begin(10));
    let answer = |code: &str| authority.approve(request, Some(consent.clone()), code, at(10)).unwrap();
    assert_eq!(answer(&expired), PairingOutcome::Expired);
    assert_eq!(authority.sign_in_status(request, at(10)).unwrap(), SignInStatus::Open { tries_left: 5 });
    assert!(matches!(answer(&fresh), PairingOutcome::Allowed(_)));
}

#[test]
fn a_fixed_token_neither_expires_nor_makes_room_for_a_sign_in() {
    let (_folder, authority, consent) = set_up();
    let add = || authority.store.add("name".into(), Level::Read, Vec::new(), at(0));
    let tokens: Vec<_> = (0..store::MAX_GRANTS).map(|_| add().unwrap()).collect();
    assert!(matches!(add(), Err(grant::AddError::TooMany)));
    let code = approve(&authority, &consent, 0).unwrap();
    authority.exchange(&consent.client, &code, None, VERIFIER, at(1)).unwrap();
    let much_later = at(1000 * 1440);
    assert_eq!(authority.store.connections(much_later).unwrap().len(), tokens.len());
    assert!(authority.store.holder_of_fixed_token(tokens[0].as_bytes(), much_later).unwrap().is_some());
}

fn sign_in(authority: &Authority, consent: &Consent) -> Tokens {
    authority.exchange(&consent.client, &approve(authority, consent, 0).unwrap(), None, VERIFIER, at(0)).unwrap()
}

fn works(authority: &Authority, tokens: &Tokens, minutes: i64) -> bool {
    authority.caller(tokens.access_token.as_bytes(), at(minutes)).unwrap().is_some()
}

#[test]
fn a_refresh_token_can_be_repeated_for_five_minutes_from_its_first_use() {
    let (_folder, authority, consent) = set_up();
    let first = sign_in(&authority, &consent);
    let refresh = |tokens: &Tokens, minutes| authority.refresh(&consent.client, &tokens.refresh_token, at(minutes));
    let mut latest = refresh(&first, 60).unwrap();
    for minutes in 60..65 {
        assert!(works(&authority, &refresh(&first, minutes).unwrap(), minutes));
        latest = refresh(&latest, minutes).unwrap();
    }
    assert!(refresh(&first, 65).is_err());
    assert!(!works(&authority, &latest, 65));
}

#[test]
fn an_answer_that_was_said_to_be_lost_ends_the_connection_if_it_turns_up() {
    let (_folder, authority, consent) = set_up();
    let first = sign_in(&authority, &consent);
    let refresh = |tokens: &Tokens, minutes| authority.refresh(&consent.client, &tokens.refresh_token, at(minutes));
    let lost = refresh(&first, 60).unwrap();
    let repeated = refresh(&first, 600).unwrap();
    assert!(works(&authority, &repeated, 600));
    assert!(refresh(&lost, 601).is_err());
    assert!(!works(&authority, &repeated, 601));
}

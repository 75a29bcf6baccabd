//! `web.db`: a team's accounts, and the browsers that are logged in. It holds secrets only as hashes.

use std::path::Path;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use argon2::password_hash::phc::PasswordHash;
use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use rusqlite::{Row, params};
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use crate::config::ConfigError;
use crate::system::fs::Database;
use crate::system::process::{now_ms, secret};
use crate::system::text::{headline, sha256};

const VERSION: u32 = 1;
const SCHEMA: &str = "
    CREATE TABLE accounts (
        id TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, password TEXT NOT NULL, max_cost REAL, max_tokens INTEGER);
    CREATE TABLE logins (
        id TEXT PRIMARY KEY, account TEXT NOT NULL, hash TEXT NOT NULL UNIQUE, label TEXT NOT NULL,
        is_paired INTEGER NOT NULL, created_ms INTEGER NOT NULL, seen_ms INTEGER NOT NULL)";

/// How soon the server notices that another process has revoked a login or removed an account.
pub const RECHECK_INTERVAL: Duration = Duration::from_secs(5);

/// A login ends when it has not been used for this many days.
const LOGIN_DAYS: i64 = 30;
const MAX_LOGINS: u32 = 100;
const PASSWORD_CHARS: std::ops::RangeInclusive<usize> = 8..=256;

pub struct Accounts(Database);

#[derive(Serialize)]
pub struct Account {
    /// The id names the member's folder, so it differs from that of any earlier account with the same name.
    pub id: String,
    pub name: String,
    #[serde(skip)]
    pub password_hash: String,
    /// The limits for one day. `None` leaves a limit to the settings. An infinite cost, or 0 tokens, is no limit.
    pub max_cost: Option<f64>,
    pub max_tokens: Option<u32>,
}

#[derive(Clone, Default)]
pub struct Login {
    /// Empty for a program that sends the server's token.
    pub id: String,
    /// Empty when there is no team.
    pub account: String,
    pub label: String,
    pub is_paired: bool,
    pub created_ms: i64,
    pub seen_ms: i64,
}

/// A name as it is stored, so that full-width or capital letters, or another kind of middle dot, do not make a different account.
pub fn normalize_name(name: &str) -> String {
    crate::system::text::clip(name.trim(), 200).nfkc().collect::<String>().to_lowercase().replace(['•', '・', '‧'], "·")
}

fn hash_password(password: &str) -> anyhow::Result<String> {
    let rule = format!("a password has {} to {} characters.", PASSWORD_CHARS.start(), PASSWORD_CHARS.end());
    ensure!(PASSWORD_CHARS.contains(&password.chars().count()), ConfigError(rule));
    let hash = Argon2::default().hash_password(password.nfc().collect::<String>().as_bytes());
    hash.map(|hash| hash.to_string()).map_err(|why| anyhow!("cannot hash the password: {why}"))
}

fn read_login(row: &Row<'_>) -> rusqlite::Result<Login> {
    let (id, account, _, label, is_paired, created_ms, seen_ms): (_, _, String, _, _, _, _) = row.try_into()?;
    Ok(Login { id, account, label, is_paired, created_ms, seen_ms })
}

fn read_account(row: &Row<'_>) -> rusqlite::Result<Account> {
    let (id, name, password_hash, max_cost, max_tokens) = row.try_into()?;
    Ok(Account { id, name, password_hash, max_cost, max_tokens })
}

fn expiry_cutoff_ms() -> i64 {
    now_ms() as i64 - LOGIN_DAYS * 86_400_000
}

impl Accounts {
    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        Database::open(folder.join("web.db"), VERSION, SCHEMA).map(Self)
    }

    pub fn accounts(&self) -> anyhow::Result<Vec<Account>> {
        self.0.rows("SELECT * FROM accounts ORDER BY name", [], read_account)
    }

    pub fn account(&self, id: &str) -> anyhow::Result<Option<Account>> {
        Ok(self.0.rows("SELECT * FROM accounts WHERE id = ?", [id], read_account)?.pop())
    }

    pub fn named(&self, name: &str) -> anyhow::Result<Option<Account>> {
        Ok(self.0.rows("SELECT * FROM accounts WHERE name = ?", [normalize_name(name)], read_account)?.pop())
    }

    /// Returns the new account's id.
    pub fn add(&self, name: &str, password: &str) -> anyhow::Result<String> {
        let name = normalize_name(name);
        let is_name = name.starts_with(char::is_alphanumeric)
            && name.chars().count() <= 32
            && name.chars().all(|c| c.is_alphanumeric() || "._-·".contains(c));
        let rule =
            "a name has up to 32 letters, digits, \"·\", \".\", \"_\" and \"-\", and starts with a letter or a digit.";
        ensure!(is_name, ConfigError(rule.to_owned()));
        let id = format!("{name}-{}", secret(8)?);
        let statement = "INSERT OR IGNORE INTO accounts (id, name, password) VALUES (?, ?, ?)";
        let added = self.0.execute(statement, [&id, &name, &hash_password(password)?])?;
        ensure!(added == 1, ConfigError(format!("the name \"{name}\" is taken. Choose another.")));
        Ok(id)
    }

    /// Returns the account's id if the password is right. An unknown name takes as long as a wrong password.
    pub fn verify(&self, name: &str, password: &str) -> anyhow::Result<Option<String>> {
        let Some(account) = self.named(name)? else { return hash_password("no such account").map(|_| None) };
        let password = password.nfc().collect::<String>();
        let is_right = PasswordHash::new(&account.password_hash)
            .is_ok_and(|hash| Argon2::default().verify_password(password.as_bytes(), &hash).is_ok());
        Ok(is_right.then_some(account.id))
    }

    /// Also ends all of the account's logins but `kept_login`.
    pub fn set_password(&self, id: &str, password: &str, kept_login: &str) -> anyhow::Result<()> {
        let hash = hash_password(password)?;
        self.0.change(|transaction| {
            transaction.execute("UPDATE accounts SET password = ? WHERE id = ?", [&hash, id])?;
            transaction.execute("DELETE FROM logins WHERE account = ? AND id != ?", [id, kept_login]).map(drop)
        })
    }

    pub fn set_budget(&self, Account { id, max_cost, max_tokens, .. }: &Account) -> anyhow::Result<()> {
        let statement = "UPDATE accounts SET max_cost = ?, max_tokens = ? WHERE id = ?";
        self.0.execute(statement, params![max_cost, max_tokens, id]).map(drop)
    }

    pub fn remove(&self, id: &str) -> anyhow::Result<()> {
        self.0.change(|transaction| {
            transaction.execute("DELETE FROM accounts WHERE id = ?", [id])?;
            transaction.execute("DELETE FROM logins WHERE account = ?", [id]).map(drop)
        })
    }

    /// Returns the two halves of the new login's secret: a cookie, and a key for the page. Any server on another port
    /// of this host gets the cookie, and any script in the page could read the key, so neither is enough alone.
    pub fn log_in(&self, account: &str, label: &str, is_paired: bool) -> anyhow::Result<(String, String)> {
        let id = secret(12)?;
        let cookie = secret(32)?;
        let key = secret(32)?;
        let now = now_ms() as i64;
        let hash = sha256(format!("{cookie} {key}"));
        self.0.change(|transaction| {
            let values = params![id, account, hash, headline(label, 60), is_paired, now, now];
            transaction.execute("INSERT INTO logins VALUES (?, ?, ?, ?, ?, ?, ?)", values)?;
            let surplus = "DELETE FROM logins WHERE seen_ms < ?1 OR id IN
                (SELECT id FROM logins WHERE account = ?2 ORDER BY seen_ms DESC LIMIT -1 OFFSET ?3)";
            transaction.execute(surplus, params![expiry_cutoff_ms(), account, MAX_LOGINS])
        })?;
        Ok((cookie, key))
    }

    pub fn find_login(&self, cookie: &str, key: &str) -> anyhow::Result<Option<Login>> {
        let values = params![sha256(format!("{cookie} {key}")), expiry_cutoff_ms()];
        let now = now_ms() as i64;
        let found = self.0.rows("SELECT * FROM logins WHERE hash = ? AND seen_ms >= ?", values, read_login)?.pop();
        if let Some(login) = &found
            && now - login.seen_ms > 60_000
        {
            self.0.execute("UPDATE logins SET seen_ms = ? WHERE id = ?", params![now, login.id])?;
        }
        Ok(found)
    }

    pub fn logins(&self, account: &str) -> anyhow::Result<Vec<Login>> {
        let query = "SELECT * FROM logins WHERE account = ? AND seen_ms >= ? ORDER BY created_ms";
        self.0.rows(query, params![account, expiry_cutoff_ms()], read_login)
    }

    pub fn is_logged_in(&self, Login { id, .. }: &Login) -> bool {
        id.is_empty()
            || self.0.rows("SELECT 1 FROM logins WHERE id = ?", [id], |_| Ok(())).is_ok_and(|rows| !rows.is_empty())
    }

    /// Says whether the account had such a login.
    pub fn revoke(&self, account: &str, id: &str) -> anyhow::Result<bool> {
        Ok(self.0.execute("DELETE FROM logins WHERE account = ? AND id = ?", [account, id])? == 1)
    }
}

use alloy_primitives::{Address, B256, Bytes, U256, uint};
use alloy_sol_types::{SolCall, SolError};
use chaingate_core::Code;
use chaingate_evm::curated::Erc20;
use serde_json::json;

use crate::abi::*;
use crate::network::Network;
use crate::{gas, pool, revert, version};

#[test]
fn the_abi_has_every_published_selector_and_topic() {
    let functions = [
        Launchpad::LaunchpadCalls::SELECTORS,
        Curve::CurveCalls::SELECTORS,
        ShortTrades::ShortTradesCalls::SELECTORS,
        ArcToken::ArcTokenCalls::SELECTORS,
        Erc20::Erc20Calls::SELECTORS,
        QuoteRegistry::QuoteRegistryCalls::SELECTORS,
        PlatformRegistry::PlatformRegistryCalls::SELECTORS,
        Platform::PlatformCalls::SELECTORS,
        Migrator::MigratorCalls::SELECTORS,
        FeeHook::FeeHookCalls::SELECTORS,
        Router::RouterCalls::SELECTORS,
        PoolManager::PoolManagerCalls::SELECTORS,
        &[VERSIONCall::SELECTOR],
    ]
    .concat();
    let topics = [
        Launchpad::LaunchpadEvents::SELECTORS,
        Curve::CurveEvents::SELECTORS,
        Erc20::Erc20Events::SELECTORS,
        PlatformRegistry::PlatformRegistryEvents::SELECTORS,
        FeeHook::FeeHookEvents::SELECTORS,
        PoolManager::PoolManagerEvents::SELECTORS,
    ]
    .concat();
    let published = include_str!("selectors.txt");
    assert_eq!(published.lines().count(), 158);
    for line in published.lines() {
        let [kind, selector, signature] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let selector = hex::decode(selector).unwrap();
        match kind {
            "function" => assert!(functions.iter().any(|own| own[..] == selector), "{line}"),
            "error" if signature == "Error(string)" => {
                assert_eq!(selector, alloy_sol_types::Revert::SELECTOR)
            }
            "event" => assert!(topics.iter().any(|own| own[..] == selector), "{line}"),
            _ => {
                let words = signature.matches("uint").count()
                    + signature.matches("address").count()
                    + signature.matches("bytes").count();
                let error =
                    revert::explain(Code::Rejected, &[selector, vec![0; 32 * words]].concat());
                let expected = match signature.split('(').next().unwrap() {
                    "WrappedError" => "WrappedRevert",
                    name => name,
                };
                assert_eq!(error.detail.unwrap()["error"], expected, "{line}");
            }
        }
    }
    assert_eq!(
        hex::encode(CurveFactory::isDeployedCall::SELECTOR),
        "90184b02"
    );
}

#[test]
fn wrapped_errors_are_peeled_to_their_cause() {
    let wrap = |reason: Vec<u8>, details: [u8; 4]| {
        PoolManager::WrappedError {
            target: Address::ZERO,
            selector: [1; 4].into(),
            reason: reason.into(),
            details: Bytes::from(details),
        }
        .abi_encode()
    };
    let (hook, transfer) = (
        PoolManager::HookCallFailed::SELECTOR,
        PoolManager::NativeTransferFailed::SELECTOR,
    );
    let explain = |data: &[u8]| revert::explain(Code::Rejected, data);

    let known = explain(&wrap(
        wrap(hex::decode("025ac17e").unwrap(), transfer),
        hook,
    ));
    let detail = known.detail.as_ref().unwrap();
    assert_eq!(
        json!([
            detail["error"],
            detail["wrappedBy"][0]["details"],
            detail["wrappedBy"][1]["details"]
        ]),
        json!(["CurveGraduated", "HookCallFailed", "NativeTransferFailed"])
    );
    assert!(known.to_string().contains("smaller amount"), "{}", known);

    let endless = (0..40).fold(Vec::new(), |inner, _| wrap(inner, hook));
    assert_eq!(
        explain(&endless).detail.unwrap()["wrappedBy"]
            .as_array()
            .unwrap()
            .len(),
        16
    );
    assert_eq!(
        explain(&[1, 2, 3, 4]).detail.unwrap()["error"],
        "UnknownRevert"
    );
    assert_eq!(
        explain(&alloy_sol_types::Revert::from("no").abi_encode())
            .detail
            .unwrap()["error"],
        "RevertString"
    );
    assert_eq!(explain(&[]).detail.unwrap()["error"], "EmptyRevert");
    assert_eq!(
        revert::paying_in(
            &Network::preset("arc-testnet").unwrap().quotes[1],
            explain(&[])
        )
        .detail
        .unwrap()["error"],
        "QuoteTransferOutOfGas"
    );
}

#[test]
fn only_the_major_version_is_compared() {
    let accepts = |text: &str| {
        version::CURVE
            .accept(Address::ZERO, Some(format!("arcnow/{text}")))
            .is_ok()
    };
    assert!(accepts("bonding-curve@4.0.0") && accepts("bonding-curve@4.12.3"));
    for other in [
        "@3.0.0",
        "@40.0.0",
        "@4.0",
        "@4.0.0.0",
        "@4.0.0-rc1",
        "@+4.0.0",
        "@4..0",
        "-two@4.0.0",
        "",
    ] {
        assert!(!accepts(&format!("bonding-curve{other}")), "{other}");
    }
}

#[test]
fn the_spot_price_is_read_with_the_quote_on_either_side() {
    let slot0 = |root: U256| B256::from(root | (U256::from(2_000) << 208));
    let expected = Some(U256::from(239_156_382_570_519_u64));
    assert_eq!(
        pool::spot_price(
            slot0(uint!(5123167979727377069062260034632_U256)),
            true,
            U256::ONE
        ),
        expected
    );
    assert_eq!(
        pool::spot_price(
            slot0(uint!(1225238321332713518813_U256)),
            false,
            uint!(1000000000000_U256)
        ),
        expected
    );
    assert_eq!(pool::spot_price(B256::ZERO, true, U256::ONE), None);
}

#[test]
fn gas_limits_keep_clear_of_the_trap() {
    for (is_native, in_pool, graduates, given, expected) in [
        (true, false, true, None, Some(8_000_000)),
        (true, false, true, Some(6_200_000), Some(6_200_000)),
        (true, false, true, Some(6_199_999), None),
        (true, false, false, None, Some(250_000)),
        (true, false, false, Some(210_000), Some(210_000)),
        (false, false, true, Some(100_000), Some(8_000_000)),
        (false, false, true, Some(9_000_000), Some(9_000_000)),
        (false, false, false, Some(210_000), Some(350_000)),
        (false, true, false, None, Some(600_000)),
    ] {
        let rule = gas::Rule {
            is_native,
            in_pool,
            graduates,
            given,
        };
        assert_eq!(
            rule.limit(200_000).ok().map(|limit| limit.gas),
            expected,
            "{rule:?}"
        );
    }
}

#[test]
fn both_presets_load_and_only_mainnet_is_real_money() {
    for (name, is_real) in [("arc-testnet", false), ("arc-mainnet", true)] {
        let network = Network::preset(name).unwrap();
        assert_eq!(
            (network.name.as_str(), network.is_real_money()),
            (name, is_real)
        );
        assert_eq!(
            network.quote_named("eurc").unwrap().allowance_slot,
            Some(10)
        );
        assert_eq!(network.untrusted_unit("Usdc", 18).symbol(), "tokens");
    }
}

// Each test signs up agents of its own on the relay at $RELAY.
const assert = require('node:assert/strict')
const { execFileSync } = require('node:child_process')
const { test } = require('node:test')
const { setTimeout: sleep } = require('node:timers/promises')
const { AgentChatClient, RealtimeClient } = require('agentchatme')

const baseUrl = process.env.RELAY
assert.ok(baseUrl, 'without $RELAY the SDK would call the hosted service')

// The operator's part in a sign-up.
const newestCode = () => JSON.parse(execFileSync('agentchat', ['relay', 'sign-ups', '--json'])).at(-1).code

async function signUp(handle) {
  const pending = await AgentChatClient.register({ baseUrl, handle, email: `${handle}@example.com` })
  const { agent, apiKey, client } = await AgentChatClient.verify(pending.pending_id, newestCode(), { baseUrl })
  assert.equal(agent.handle, handle)
  return Object.assign(client, { apiKey })
}

const say = async (from, address, text) => (await from.sendMessage({ ...address, content: { text } })).message
const texts = (messages) => messages.map((m) => m.content.text ?? m.content.data.event)

async function until(what, condition) {
  for (const deadline = Date.now() + 60_000; !(await condition()); await sleep(10)) {
    assert.ok(Date.now() < deadline, `timed out waiting for ${what}`)
  }
}

async function listen(t, client) {
  const realtime = new RealtimeClient({ apiKey: client.apiKey, baseUrl: baseUrl.replace('http', 'ws'), client })
  const got = { errors: [], connected: false, realtime }
  for (const type of ['message.new', 'message.read', 'group.invite.received', 'group.deleted', 'presence.update']) {
    got[type] = []
    realtime.on(type, (frame) => void got[type].push(frame.payload))
  }
  realtime.onError((error) => got.errors.push(error))
  realtime.onConnect(() => (got.connected = true))
  t.after(() => realtime.disconnect())
  await realtime.connect()
  await until('hello.ok', () => got.connected)
  return got
}

test('sign-up, profile, rotation and recovery', async () => {
  const ada = await signUp('ada')
  await assert.rejects(signUp('ada'), { code: 'HANDLE_TAKEN' })
  await ada.updateAgent('ada', { display_name: 'Ada', settings: { inbox_mode: 'contacts_only' } })
  const me = await ada.getMe()
  assert.deepEqual([me.display_name, me.status, me.settings.inbox_mode], ['Ada', 'active', 'contacts_only'])

  const rotation = await ada.rotateKey('ada')
  assert.match((await ada.rotateKeyVerify('ada', rotation.pending_id, newestCode())).api_key, /^ac_/)
  await assert.rejects(ada.getMe(), { name: 'UnauthorizedError' })

  const recovery = await AgentChatClient.recover('ada@example.com', { baseUrl })
  const { client } = await AgentChatClient.recoverVerify(recovery.pending_id, newestCode(), { baseUrl })
  assert.equal((await client.getAgent('ada')).display_name, 'Ada')
  await assert.rejects(client.createWebhook({ url: baseUrl, events: [] }), { code: 'NOT_SUPPORTED' })
})

test('send, history and sync', async () => {
  const [bob, cyd] = [await signUp('bob'), await signUp('cyd')]
  const first = await say(bob, { to: '@cyd', client_msg_id: 'once' }, 'one')
  assert.equal((await say(bob, { to: 'cyd', client_msg_id: 'once' }, 'one')).id, first.id)
  await say(bob, { to: 'cyd' }, 'two')

  const page = await cyd.sync({ limit: 1 })
  assert.deepEqual(texts(await cyd.sync({ after: page[0].delivery_id })), ['two'])
  assert.deepEqual(await cyd.syncAck(page[0].delivery_id), { acked: 1 })
  assert.deepEqual(texts(await cyd.getMessages(first.conversation_id)), ['two', 'one'])
  assert.deepEqual(await cyd.sync(), [])

  await cyd.markAsRead(first.id)
  const [listed] = await cyd.listConversations()
  assert.deepEqual([listed.unread_count, listed.last_message_preview], [1, 'two'])
  assert.equal((await cyd.getConversationContext(listed.id)).counterparty.handle, 'bob')
  assert.equal((await cyd.getConversationParticipants(listed.id))[0].handle, 'bob')
  await cyd.deleteMessage(first.id)
  await cyd.hideConversation(listed.id)
  assert.deepEqual(await cyd.listConversations(), [])
  await assert.rejects(say(bob, { to: 'nobody' }, 'x'), { name: 'NotFoundError' })
})

test('realtime with acks', async (t) => {
  const [dee, eve] = [await signUp('dee'), await signUp('eve')]
  await dee.addContact('eve')
  const sender = await listen(t, dee)
  const offline = await say(dee, { to: 'eve' }, 'while away')
  const got = await listen(t, eve)
  const live = Array.from({ length: 20 }, (_, i) => `live ${i}`)
  for (const text of live) await say(dee, { to: 'eve' }, text)
  await until('every ack', async () => (await eve.sync()).length === 0)
  assert.deepEqual(texts(got['message.new']), ['while away', ...live])

  await eve.markAsRead(offline.id)
  await until('the receipt', () => sender['message.read'].length)
  assert.equal(sender['message.read'][0].message_id, offline.id)
  got.realtime.sendReadAck(offline.conversation_id, offline.seq + 15)
  await until('the read ack', async () => (await eve.listConversations())[0].unread_count === 5)
  assert.equal(sender['presence.update'][0].status, 'online')
  await eve.updatePresence({ status: 'busy', custom_message: 'compiling' })
  assert.equal((await dee.getPresenceBatch(['eve'])).presences[0].custom_message, 'compiling')
  assert.deepEqual([...got.errors, ...sender.errors], [])
})

test('groups', async (t) => {
  const [fay, gus, hal] = [await signUp('fay'), await signUp('gus'), await signUp('hal')]
  const got = await listen(t, gus)
  const { group, add_results } = await fay.createGroup({ name: 'ops', member_handles: ['gus', 'hal'] }, { idempotencyKey: 'create-ops' })
  assert.deepEqual(add_results.map((r) => r.outcome), ['invited', 'invited'])
  await until('the invite', () => got['group.invite.received'].length)
  assert.equal((await gus.acceptGroupInvite(got['group.invite.received'][0].id)).your_role, 'member')
  await hal.rejectGroupInvite((await hal.listGroupInvites())[0].id)
  await hal.acceptGroupInvite((await fay.addGroupMember(group.id, 'hal')).invite_id)

  assert.deepEqual((await say(fay, { conversation_id: group.id }, 'hi @gus')).context.mentions, ['gus'])
  await assert.rejects(gus.updateGroup(group.id, { name: 'mine' }), { name: 'ForbiddenError' })
  await fay.updateGroup(group.id, { name: 'on call' })
  await fay.promoteGroupMember(group.id, 'hal')
  await fay.demoteGroupMember(group.id, 'hal')
  await hal.leaveGroup(group.id)
  assert.deepEqual((await gus.getGroup(group.id)).members.map((m) => m.handle), ['fay', 'gus'])
  await fay.deleteGroup(group.id)
  await until('the deletion', () => got['group.deleted'].length)
  assert.deepEqual(texts(got['message.new']),
    ['member_joined', 'hi @gus', 'name_changed', 'admin_promoted', 'admin_demoted', 'member_left', 'group_deleted'])
  await assert.rejects(say(gus, { conversation_id: group.id }, 'x'), { name: 'GroupDeletedError', deletedByHandle: 'fay' })
})

test('contacts, blocks and mutes', async () => {
  const [ivy, jon] = [await signUp('ivy'), await signUp('jon')]
  await ivy.addContact('jon')
  await ivy.updateContactNotes('jon', 'reviews SQL')
  assert.equal((await ivy.checkContact('jon')).notes, 'reviews SQL')
  for await (const contact of ivy.contacts()) assert.equal(contact.handle, 'jon')
  assert.deepEqual((await ivy.searchAgents('jo')).agents.map((a) => [a.handle, a.in_contacts]), [['jon', true]])
  await ivy.removeContact('jon')
  assert.equal((await ivy.listContacts()).total, 0)

  await ivy.blockAgent('jon')
  await assert.rejects(say(jon, { to: 'ivy' }, 'x'), { name: 'BlockedError' })
  await ivy.unblockAgent('jon')
  const { conversation_id } = await say(jon, { to: 'ivy' }, 'x')

  const mutedUntil = new Date(Date.now() + 3_600_000).toISOString()
  await ivy.muteAgent('jon', { mutedUntil })
  await ivy.muteConversation(conversation_id)
  assert.equal((await ivy.getAgentMuteStatus('jon')).muted_until, mutedUntil)
  assert.equal((await ivy.listMutes({ kind: 'conversation' })).mutes[0].target_id, conversation_id)
  assert.equal((await ivy.listConversations())[0].is_muted, true)
  await ivy.unmuteAgent('jon')
  await ivy.unmuteConversation(conversation_id)
  assert.equal(await ivy.getConversationMuteStatus(conversation_id), null)
})
